/*
 * Open files: the descriptor table, and what can be done through a descriptor
 * (thesis 4.6.1)
 *
 * Files, pipes, the terminal and devices behave as in POSIX, and these
 * descriptors are the ones that the C library uses. A descriptor that is not
 * open, or not for that direction, gives ERR_BAD_FILE.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_FILE_H
#define SKERRY_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include "abi/file.h"
#include "skerry/request.h"

#define FILE_MAX_DESCRIPTORS 1024

enum {
    FD_INPUT,
    FD_OUTPUT,
    FD_ERROR,
};

/* Descriptors */

/*
 * It fails only for a descriptor that is not open, as writes are never held
 * back.
 */
Status file_close(int fd);

/* Makes a second descriptor, the lowest free one from `lowest` on. */
Status file_duplicate(int fd, int lowest, bool close_on_exec, int *copy);

/* Makes `copy` a second descriptor, closing it first, unless it is `fd`. */
Status file_duplicate_to(int fd, int copy, bool close_on_exec);

/* A child inherits such a descriptor only if its parent names it. */
Status file_get_close_on_exec(int fd, bool *close_on_exec);
Status file_set_close_on_exec(int fd, bool close_on_exec);

/* The access mode, OPEN_APPEND and OPEN_NONBLOCK; only those two can be set. */
Status file_get_flags(int fd, unsigned *flags);
Status file_set_flags(int fd, unsigned flags);

/* Data */

/*
 * Reads up to `size` bytes; none is the end of the file. A pipe or terminal
 * waits for the first byte only. A buffer outside the program's memory gives
 * ERR_BAD_LOCAL_ADDRESS, except with a device.
 */
Status file_read(int fd, void *buffer, size_t size, size_t *done);

/*
 * Writes all the bytes. They are visible to others when this returns. After an
 * error `done` counts those that were written before it.
 */
Status file_write(int fd, const void *data, size_t size, size_t *done);

/* The same at an offset, leaving the file's own where it is */
Status file_read_at(int fd, void *buffer, size_t size, int64_t offset,
                    size_t *done);
Status file_write_at(int fd, const void *data, size_t size, int64_t offset,
                     size_t *done);

/*
 * `position` takes the new offset, and may be NULL. A pipe or the terminal
 * gives ERR_NOT_SEEKABLE.
 */
Status file_seek(int fd, int64_t offset, FileWhence whence, uint64_t *position);

/*
 * Cuts a regular file, or extends it with zeros. Any other, or one that is not
 * open for writing, gives ERR_BAD_ARGUMENT.
 */
Status file_truncate(int fd, int64_t size);

/*
 * Fills the buffer with the next FileEntries of a directory; none is the end.
 * ERR_BAD_ARGUMENT if it has no room for one.
 */
Status file_list(int fd, void *buffer, size_t size, size_t *done);

/* Attributes */

/* As fstat; as fchmod, fchown and futimens at once; and as fstatfs */
Status file_stat(int fd, FileInfo *info);
Status file_change(int fd, const FileChange *change);
Status file_space(int fd, FileSpace *space);

/* Readiness */

/*
 * Tells which of the EVENT bits hold, after waiting for one if `wait` is set.
 * Files and devices can always be read and written.
 */
Status file_poll(int fd, unsigned events, bool wait, unsigned *ready);

/* Laid out as Linux's pollfd. One whose `fd` is negative is passed over. */
typedef struct FileWatch {
    int fd;
    uint16_t events;
    uint16_t ready;
} FileWatch;

/* For a watch whose descriptor is not open; always reported */
#define EVENT_CLOSED 32U

/*
 * Sets `ready` in any number of watches, and succeeds if one has an event.
 * Otherwise it gives ERR_WOULD_BLOCK, or with `wait` waits for one, which may
 * end with ERR_TIMED_OUT or ERR_INTERRUPTED. Each server counts towards
 * REQUEST_LIMIT meanwhile.
 */
Status file_poll_all(FileWatch watches[], size_t count, bool wait,
                     uint64_t time_limit);

/* A wait for readiness that goes on beside other work. It must not move. */
typedef struct FilePoll {
    Request request; /* for request_wait_any, which can set a time limit */

    /* The library's */
    struct Connection *connection;
    struct {
        FileReply header;
        FilePollEntry entry;
    } reply;
} FilePoll;

/*
 * The request is done once one of the events holds. Each begin that succeeds
 * needs an end. One poll can wait at each server; more give ERR_IN_USE.
 */
Status file_poll_begin(FilePoll *poll, int fd, unsigned events);

/* Cancels the wait if it is not done. `ready` is zero then. */
Status file_poll_end(FilePoll *poll, unsigned *ready);

/* The terminal. All of these give ERR_NOT_TERMINAL for anything else. */

Status terminal_get_modes(int fd, TerminalModes *modes);

/* Input that was typed and not read is kept, and follows the new modes. */
Status terminal_set_modes(int fd, const TerminalModes *modes);

/* In rows and columns */
Status terminal_get_size(int fd, TerminalSize *size);

/* Drops what was typed and not read. */
Status terminal_discard_input(int fd);

/*
 * Ctrl-C makes EVENT_INTERRUPT hold for each program that has the terminal
 * open, until that program takes it with this call. So a shell calls this
 * before it starts a command, to forget older ones, and polls for the event.
 */
Status terminal_take_interrupt(int fd, bool *pressed);

/* The same, but it tells Ctrl-], which raises the event too, from Ctrl-C. */
Status terminal_take_strongest(int fd, TerminalInterrupt *interrupt);

/*
 * For a program that was granted no terminal but holds the service, as init
 * does: makes its three streams the descriptors 0, 1 and 2. The session is
 * opened when it is first needed.
 */
Status terminal_attach(Selector service);

#endif
