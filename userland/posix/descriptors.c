/*
 * Calls on descriptors: copies, flags, pipes, the terminal and readiness
 *
 * SPDX-License-Identifier: MIT
 */

#include <asm/ioctls.h>
#include <asm/termios.h>

#include "skerry/pipe.h"
#include "skerry/vfs.h"
#include "userland/posix/internal.h"

_Static_assert(sizeof(TerminalModes) == sizeof(struct termios),
               "terminal modes pass through as they are");
_Static_assert(EVENT_READABLE == POLLIN && EVENT_WRITABLE == POLLOUT &&
                   EVENT_BROKEN == POLLERR && EVENT_HANGUP == POLLHUP,
               "events pass through as they are");

long linux_close(int fd)
{
    return posix_result(file_close(fd));
}

static long duplicate(int fd, int lowest, bool close_on_exec)
{
    int copy;

    TRY_NATIVE(file_duplicate(fd, lowest, close_on_exec, &copy));
    return copy;
}

long linux_dup(int fd)
{
    return duplicate(fd, 0, false);
}

long linux_dup2(int fd, int copy)
{
    TRY_NATIVE(file_duplicate_to(fd, copy, false));
    return copy;
}

long linux_dup3(int fd, int copy, unsigned flags)
{
    if (fd == copy || (flags & ~O_CLOEXEC)) {
        return -EINVAL;
    }
    TRY_NATIVE(file_duplicate_to(fd, copy, flags & O_CLOEXEC));
    return copy;
}

long linux_pipe2(int *ends, unsigned flags)
{
    if (flags & ~(O_CLOEXEC | O_NONBLOCK)) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_out(ends, 2 * sizeof(*ends)));
    return posix_result(pipe_create(flags, &ends[0], &ends[1]));
}

long linux_pipe(int *ends)
{
    return linux_pipe2(ends, 0);
}

long linux_fcntl(int fd, unsigned command, int argument)
{
    bool close_on_exec;
    unsigned flags;

    TRY_NATIVE(file_get_close_on_exec(fd, &close_on_exec));
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return duplicate(fd, argument, command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return close_on_exec ? FD_CLOEXEC : 0;
    case F_SETFD:
        return posix_result(file_set_close_on_exec(fd, argument & FD_CLOEXEC));
    case F_GETFL:
        TRY_NATIVE(file_get_flags(fd, &flags));
        return flags;
    case F_SETFL:
        return posix_result(file_set_flags(fd, argument & OPEN_STATUS_MASK));
    default:
        return -ENOSYS;
    }
}

static Status set_nonblocking(int fd, const int *enable)
{
    unsigned flags;

    TRY(posix_check_in(enable, sizeof(*enable)));
    TRY(file_get_flags(fd, &flags));
    flags &= OPEN_STATUS_MASK & ~OPEN_NONBLOCK;
    return file_set_flags(fd, *enable ? flags | OPEN_NONBLOCK : flags);
}

static long get_window_size(int fd, struct winsize *result)
{
    TerminalSize size;

    TRY_NATIVE(terminal_get_size(fd, &size));
    struct winsize window = { .ws_row = size.rows, .ws_col = size.columns };
    return posix_copy_out(result, &window, sizeof(window));
}

static long flush_terminal(int fd, uintptr_t queue)
{
    TerminalModes modes;

    switch (queue) {
    case TCIFLUSH:
    case TCIOFLUSH:
        return posix_result(terminal_discard_input(fd));
    case TCOFLUSH:
        return posix_result(terminal_get_modes(fd, &modes));
    default:
        return -EINVAL;
    }
}

/* Output never waits in a queue, so there is none to drain or to discard. */
long linux_ioctl(int fd, unsigned request, void *argument)
{
    bool close_on_exec;

    switch (request) {
    case TCGETS:
        TRY_NATIVE(posix_check_out(argument, sizeof(TerminalModes)));
        return posix_result(terminal_get_modes(fd, argument));
    case TCSETS:
    case TCSETSW:
    case TCSETSF:
        TRY_NATIVE(posix_check_in(argument, sizeof(TerminalModes)));
        if (request == TCSETSF) {
            TRY_NATIVE(terminal_discard_input(fd));
        }
        return posix_result(terminal_set_modes(fd, argument));
    case TCFLSH:
        return flush_terminal(fd, (uintptr_t)argument);
    case TIOCGWINSZ:
        return get_window_size(fd, argument);
    case TIOCGPGRP:
    case TIOCSPGRP:
    case TIOCGSID:
    case TIOCSCTTY:
    case TIOCNOTTY:
        return posix_control_jobs(fd, request, argument);
    case FIONBIO:
        return posix_result(set_nonblocking(fd, argument));
    case FIOCLEX:
    case FIONCLEX:
        return posix_result(file_set_close_on_exec(fd, request == FIOCLEX));
    default:
        TRY_NATIVE(file_get_close_on_exec(fd, &close_on_exec));
        return -ENOTTY;
    }
}

static unsigned wanted_events(const struct pollfd *entry)
{
    return entry->events & (POLLIN | POLLOUT);
}

/* Returns whether the entry has anything to report. */
static bool poll_entry(struct pollfd *entry)
{
    unsigned ready = 0;

    if (entry->fd >= 0) {
        Status status =
            file_poll(entry->fd, wanted_events(entry), false, &ready);

        if (status != ERR_NONE) {
            ready = status == ERR_BAD_FILE ? POLLNVAL : POLLERR;
        }
    }
    entry->revents = (short)ready;
    return ready != 0;
}

static long await_entry(struct pollfd *entry, uint64_t time_limit)
{
    FilePoll poll;
    Request *request = &poll.request;
    size_t index;
    unsigned ready;

    TRY_NATIVE(file_poll_begin(&poll, entry->fd, wanted_events(entry)));
    Status waited = request_wait_any(&request, 1, time_limit, &index);
    TRY_NATIVE(file_poll_end(&poll, &ready));

    entry->revents = (short)ready;
    if (ready == 0 && waited != ERR_TIMED_OUT) {
        return posix_error(waited);
    }
    return ready != 0;
}

long linux_poll(struct pollfd *entries, unsigned count, int milliseconds)
{
    struct pollfd *last_open = NULL;
    unsigned open = 0;
    long ready = 0;

    if (count > FILE_MAX_DESCRIPTORS) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_out(entries, count * sizeof(*entries)));
    for (unsigned i = 0; i < count; i++) {
        ready += poll_entry(&entries[i]);
        if (entries[i].fd >= 0) {
            last_open = &entries[i];
            open++;
        }
    }
    if (ready > 0 || milliseconds == 0) {
        return ready;
    }

    uint64_t duration =
        milliseconds < 0 ? INT64_MAX : milliseconds * MILLISECONDS;
    if (open == 0) {
        return posix_result(clock_sleep(duration));
    }
    return open == 1 ? await_entry(last_open, duration) : -ENOSYS;
}

long linux_sync(void)
{
    return posix_result(vfs_sync());
}

/* A disk file is only ever replaced as a whole. */
long linux_fsync(int fd)
{
    FileInfo info;

    TRY_NATIVE(file_stat(fd, &info));
    unsigned type = info.mode & MODE_TYPE_MASK;
    if (type != MODE_REGULAR && type != MODE_DIRECTORY) {
        return -EINVAL;
    }
    return linux_sync();
}

long linux_fdatasync(int fd)
{
    return linux_fsync(fd);
}

long linux_syncfs(int fd)
{
    FileInfo info;

    TRY_NATIVE(file_stat(fd, &info));
    return linux_sync();
}
