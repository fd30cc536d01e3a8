/*
 * Watches the keyboard for Ctrl-\, whether or not the guest reads it
 *
 * The terminal's driver could make the signal too, but it would send it to the
 * whole process group, and so end a script or a `make` that has started us.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"

#include "keys.h"
#include "stream.h"

#define QUIT_KEY ('\\' ^ 0x40)

static struct {
    pid_t watcher;
    HostStream keyboard;
    HostStream pipe;
    uint8_t data[PIPE_BUF];
    size_t size;
    size_t passed_on;
} keys;

/* Gives ERR_IO once the terminal has hung up. */
static Status keys_read(void)
{
    size_t count = 0;

    TRY(host_stream_read(&keys.keyboard, keys.data, sizeof(keys.data), 1,
                         &count));
    keys.size = keys.passed_on = 0;
    for (size_t i = 0; i < count; i++) {
        if (keys.data[i] == QUIT_KEY) {
            kill(keys.watcher, SIGQUIT);
        } else {
            keys.data[keys.size++] = keys.data[i];
        }
    }
    return count > 0 ? ERR_NONE : ERR_IO;
}

static Status keys_pass_on(void)
{
    for (;;) {
        TRY(host_stream_write(&keys.pipe, keys.data, keys.size,
                              &keys.passed_on));
        TRY(keys_read());
    }
}

static void keys_ready(HostStream *stream)
{
    if (keys_pass_on() != ERR_WOULD_BLOCK) {
        close(keys.pipe.fd);
    }
}

int host_keys_filter(pid_t watcher, Error **errp)
{
    int ends[2];

    if (!g_unix_open_pipe(ends, FD_CLOEXEC, NULL)) {
        error_setg_errno(errp, errno, "cannot make a pipe for the keys");
        return -1;
    }
    keys.watcher = watcher;
    keys.keyboard = (HostStream){ STDIN_FILENO, true, keys_ready };
    keys.pipe = (HostStream){ ends[1], false, keys_ready };
    keys_ready(NULL);
    return ends[0];
}
