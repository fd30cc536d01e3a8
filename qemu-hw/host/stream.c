/*
 * One of QEMU's own standard streams, used without ever blocking on it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/main-loop.h"

#include <poll.h>

#include "stream.h"

Status status_from_errno(int error)
{
    switch (error) {
    case EPIPE:
    case ECONNRESET:
        return ERR_BROKEN_PIPE;
    case ENOSPC:
    case EDQUOT:
        return ERR_NO_SPACE;
    default:
        return ERR_IO;
    }
}

static void stream_became_ready(void *opaque)
{
    HostStream *stream = opaque;

    qemu_set_fd_handler(stream->fd, NULL, NULL, NULL);
    stream->ready(stream);
}

static Status stream_check_ready(HostStream *stream)
{
    struct pollfd wanted = {
        .fd = stream->fd,
        .events = stream->is_input ? POLLIN : POLLOUT,
    };

    if (poll(&wanted, 1, 0) == 1) {
        return ERR_NONE;
    }
    qemu_set_fd_handler(stream->fd,
                        stream->is_input ? stream_became_ready : NULL,
                        stream->is_input ? NULL : stream_became_ready, stream);
    return ERR_WOULD_BLOCK;
}

static Status count_progress(ssize_t result, size_t *done)
{
    if (result >= 0) {
        *done += result;
    } else if (errno != EINTR && errno != EAGAIN) {
        return status_from_errno(errno);
    }
    return ERR_NONE;
}

Status host_stream_write(HostStream *stream, const uint8_t *data, size_t size,
                         size_t *done)
{
    while (*done < size) {
        /* That much is what a pipe that polls as writable takes at once. */
        size_t piece = MIN(size - *done, PIPE_BUF);

        TRY(stream_check_ready(stream));
        TRY(count_progress(write(stream->fd, data + *done, piece), done));
    }
    return ERR_NONE;
}

Status host_stream_read(HostStream *stream, uint8_t *data, size_t size,
                        size_t at_least, size_t *done)
{
    ssize_t result = -1;

    while (*done < MIN(at_least, size) && result != 0) {
        TRY(stream_check_ready(stream));
        result = read(stream->fd, data + *done, size - *done);
        TRY(count_progress(result, done));
    }
    return ERR_NONE;
}
