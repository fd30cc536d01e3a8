/*
 * One of QEMU's own standard streams, used without ever blocking on it
 *
 * A chardev would read ahead, make the descriptor non-blocking for the other
 * processes that share it, and has no standard error.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_HOST_STREAM_H
#define SKERRY_HOST_STREAM_H

#include "abi/error.h"

typedef struct HostStream {
    int fd;
    bool is_input;

    /* Called once, from the main loop, after a result of ERR_WOULD_BLOCK */
    void (*ready)(struct HostStream *stream);
} HostStream;

/*
 * Both go on from `*done` bytes. A write is done when all are written. A read
 * is done at the end of the input, or when it has `at_least` bytes.
 */
Status host_stream_write(HostStream *stream, const uint8_t *data, size_t size,
                         size_t *done);
Status host_stream_read(HostStream *stream, uint8_t *data, size_t size,
                        size_t at_least, size_t *done);

Status status_from_errno(int error);

#endif
