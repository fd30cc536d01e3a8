/*
 * Transfers that wait in posix_wait, and not in a server
 *
 * Each tries, and polls if it gets nowhere. So a request is never left half
 * done, and an interrupted call has moved just the bytes that it reports.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/posix/file/stream.h"

#include "userland/posix/internal.h"
#include "userland/posix/memory/space.h"
#include "userland/posix/thread/thread.h"

#define TIME_UNIT (100 * MILLISECONDS) /* of VTIME */

/* As static data, it would take room in every scratchpad. */
uint8_t *posix_buffer(void)
{
    static uint8_t *buffer;

    if (!buffer) {
        buffer = posix_allocate_pages(POSIX_BUFFER_SIZE);
    }
    return buffer;
}

static Status await_file(int fd, unsigned events, PosixWait wait)
{
    FileWatch watch = { .fd = fd, .events = events };
    FileTraits before;
    FileTraits after;

    TRY(file_traits(fd, &before));
    wait.files = &watch;
    wait.file_count = 1;

    Status status = posix_wait(&wait);

    TRY(file_traits(fd, &after));
    return after.serial == before.serial ? status : ERR_BAD_FILE;
}

Status posix_await_file(int fd, unsigned events, uint64_t deadline,
                        const void *key)
{
    return await_file(fd, events,
                      (PosixWait){ .deadline = deadline, .key = key });
}

/* After ERR_BUSY. One who waits alone is better off with a poll. */
static PosixWait wait_for_stream(int fd, unsigned event)
{
    int handle = posix_files_are_awaited() ? pipe_handle(fd) : -1;

    return (PosixWait){ .deadline = NO_TIME_LIMIT,
                        .key =
                            handle < 0 ? NULL : posix_change_key(handle, event),
                        .is_for_change = handle >= 0 };
}

/* Reading */

/* Another thread may unmap the buffer meanwhile. */
static Status await_input(int fd, void *buffer, size_t size, PosixWait wait)
{
    TRY(await_file(fd, EVENT_READABLE, wait));
    return posix_check_out(buffer, size);
}

Status posix_read_waiting(int fd, void *buffer, size_t size, size_t *done)
{
    Status status = pipe_read(fd, buffer, size, false, done);
    PosixWait wait = { 0 };

    while (status == ERR_BUSY) {
        wait = wait_for_stream(fd, EVENT_READABLE);
        status = await_input(fd, buffer, size, wait);
        if (status == ERR_NONE) {
            status = pipe_read(fd, buffer, size, false, done);
        }
    }

    /* The change may have left something for the next reader. */
    if (wait.key) {
        posix_wake(wait.key, 1);
    }
    return status;
}

/* Gives ERR_TIMED_OUT, or at least one byte unless the pacing has ended. */
static Status read_more(int fd, uint8_t *buffer, size_t size, uint64_t patience,
                        size_t *done)
{
    uint64_t deadline = patience ? clock_now() + patience : NO_TIME_LIMIT;

    do {
        TRY(await_input(fd, buffer, size, (PosixWait){ .deadline = deadline }));

        Status status = file_try_read(fd, buffer, size, done);
        if (status != ERR_NONE && status != ERR_BUSY) {
            return status;
        }
    } while (*done == 0 && file_is_paced(fd));
    return ERR_NONE;
}

/* With a VMIN, the server has waited for the first byte already. */
Status posix_read_on(int fd, void *buffer, size_t size, size_t *done)
{
    TerminalModes modes;
    unsigned flags;

    TRY(terminal_get_modes(fd, &modes));
    TRY(file_get_flags(fd, &flags));
    if (flags & OPEN_NONBLOCK) {
        return *done > 0 ? ERR_NONE : ERR_WOULD_BLOCK;
    }

    size_t wanted = min_u64(size, max_u64(modes.keys[KEY_MINIMUM], 1));
    while (*done < wanted && file_is_paced(fd)) {
        size_t more = 0;
        Status status = read_more(fd, (uint8_t *)buffer + *done, size - *done,
                                  modes.keys[KEY_TIME] * TIME_UNIT, &more);

        if (status != ERR_NONE) {
            return status == ERR_TIMED_OUT ? ERR_NONE : status;
        }
        *done += more;
    }
    return ERR_NONE;
}

/* Writing */

Status posix_drain(int fd)
{
    Status status;

    while ((status = file_try_drain(fd)) == ERR_BUSY) {
        TRY(posix_await_file(fd, EVENT_DRAINED, NO_TIME_LIMIT, NULL));
    }
    return status;
}

Status posix_write_some(int fd, const void *data, size_t size, size_t *done)
{
    if (posix_may_block()) {
        return pipe_write(fd, data, size, true, done);
    }
    Status status = pipe_write(fd, data, size, false, done);
    Status drained = *done > 0 ? posix_drain(fd) : ERR_NONE;

    /* Bytes that the host has not refused are still on their way to it. */
    if (drained != ERR_NONE) {
        *done =
            drained == ERR_INTERRUPTED || drained == ERR_BAD_FILE ? *done : 0;
        return drained;
    }
    return status == ERR_BUSY ? await_file(fd, EVENT_WRITABLE,
                                           wait_for_stream(fd, EVENT_WRITABLE))
                              : status;
}

/* A transfer that fails half-way reports its bytes, and not its error. */
long posix_transferred(Status status, size_t done)
{
    if (status == ERR_BROKEN_PIPE) {
        posix_raise(SIGPIPE);
    }
    return done > 0 ? (long)done : posix_result(status);
}
