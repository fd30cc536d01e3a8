/*
 * ioctl: the terminal's requests, and the few that any file takes
 *
 * SPDX-License-Identifier: MIT
 */

#include <asm/ioctls.h>
#include <asm/termios.h>

#include "userland/posix/file/stream.h"
#include "userland/posix/internal.h"

_Static_assert(sizeof(TerminalModes) == sizeof(struct termios),
               "terminal modes pass through as they are");

static Status set_nonblocking(int fd, const int *enable)
{
    unsigned flags;

    TRY(posix_check_in(enable, sizeof(*enable)));
    TRY(file_get_flags(fd, &flags));
    flags &= OPEN_STATUS_MASK & ~OPEN_NONBLOCK;
    return file_set_flags(fd, *enable ? flags | OPEN_NONBLOCK : flags);
}

static long count_unread(int fd, int *result)
{
    FileTraits traits;
    FileInfo info;
    uint64_t position;
    uint64_t size;

    TRY_NATIVE(file_traits(fd, &traits));
    if (traits.is_stream) {
        TRY_NATIVE(file_unread(fd, &size));
    } else if (traits.is_regular) {
        TRY_NATIVE(file_stat(fd, &info));
        TRY_NATIVE(file_seek(fd, 0, FROM_CURRENT, &position));
        size = info.size - position;
    } else {
        return -ENOTTY;
    }
    return posix_copy_out(result, &(int){ (int)size }, sizeof(*result));
}

static Status check_terminal(int fd)
{
    TerminalModes modes;

    return terminal_get_modes(fd, &modes);
}

static Status drain_terminal(int fd)
{
    TRY(check_terminal(fd));
    return posix_drain(fd);
}

static Status set_modes(int fd, unsigned request, const TerminalModes *wanted)
{
    TRY(posix_check_in(wanted, sizeof(*wanted)));

    TerminalModes modes = *wanted;
    if (request != TCSETS) {
        TRY(drain_terminal(fd));
    }
    if (request == TCSETSF) {
        TRY(terminal_discard_input(fd));
    }
    return terminal_set_modes(fd, &modes);
}

static Status set_window_size(int fd, const struct winsize *window)
{
    TRY(posix_check_in(window, sizeof(*window)));
    return terminal_set_size(fd,
                             &(TerminalSize){ window->ws_row, window->ws_col });
}

/* Nothing can stop the flow, so it is always on. */
static long control_flow(int fd, uintptr_t action)
{
    TRY_NATIVE(check_terminal(fd));
    if (action > TCION) {
        return -EINVAL;
    }
    return action == TCOON || action == TCION ? 0 : posix_missing_case();
}

static long get_window_size(int fd, struct winsize *result)
{
    TerminalSize size;

    TRY_NATIVE(terminal_get_size(fd, &size));
    struct winsize window = { .ws_row = size.rows, .ws_col = size.columns };
    return posix_copy_out(result, &window, sizeof(window));
}

/* What is on its way to the host cannot be called back. */
static long flush_terminal(int fd, uintptr_t queue)
{
    switch (queue) {
    case TCIFLUSH:
    case TCIOFLUSH:
        return posix_result(terminal_discard_input(fd));
    case TCOFLUSH:
        return posix_result(check_terminal(fd));
    default:
        return -EINVAL;
    }
}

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
        return posix_result(set_modes(fd, request, argument));
    case TCSBRK:
    case TCSBRKP:
        return posix_result(drain_terminal(fd));
    case TCXONC:
        return control_flow(fd, (uintptr_t)argument);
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
    case TIOCSWINSZ:
        return posix_result(set_window_size(fd, argument));
    case FIONREAD:
        return count_unread(fd, argument);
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
