/*
 * Waiting for a file while other threads and signal handlers run
 *
 * Each of these may call posix_wait, and end with ERR_INTERRUPTED. If another
 * thread closes the descriptor meanwhile they give ERR_BAD_FILE, even if its
 * number is in use again.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_STREAM_H
#define POSIX_STREAM_H

#include "userland/lib/file/layer.h"

/* Each piece of a copy costs a commit, and each page a first touch. */
#define POSIX_BUFFER_SIZE 0x40000

/* For bytes that pass through, and not across a wait. NULL without memory. */
uint8_t *posix_buffer(void);

/* Waits once, as posix_wait does. The events need not hold afterwards. */
Status posix_await_file(int fd, unsigned events, uint64_t deadline,
                        const void *key);

/* As file_read, into the program's memory */
Status posix_read_waiting(int fd, void *buffer, size_t size, size_t *done);

/* Goes on with a short read that is paced, as VMIN and VTIME ask. */
Status posix_read_on(int fd, void *buffer, size_t size, size_t *done);

/*
 * Writes some of the bytes, or none, and then waits if there is no room for the
 * rest. It no longer needs them by then. `done` counts after an error too.
 */
Status posix_write_some(int fd, const void *data, size_t size, size_t *done);

/* Waits until the host has taken what was written. */
Status posix_drain(int fd);

/* What a call returns that has moved `done` bytes. It raises SIGPIPE. */
long posix_transferred(Status status, size_t done);

#endif
