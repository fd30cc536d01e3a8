/*
 * The terminal that QEMU runs in, and the signals that ask it to end
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/event_notifier.h"
#include "qemu/main-loop.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <termios.h>

#include "console.h"

static struct termios original_mode;

static struct {
    EventNotifier notifier;
    volatile sig_atomic_t signal;
    void (*pressed)(void *opaque, int signal);
    void *opaque;
    bool is_watched;
    struct sigaction end_at_once; /* QEMU's own */
} button;

static void console_restore(void)
{
    tcsetattr(STDIN_FILENO, TCSANOW, &original_mode);
}

bool host_console_claim(void)
{
    struct termios raw;
    pid_t foreground;

    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &original_mode)) {
        return false;
    }
    /* A terminal that does not control QEMU has no foreground to respect. */
    foreground = tcgetpgrp(STDIN_FILENO);
    if (foreground > 0 && foreground != getpgrp()) {
        return false;
    }

    raw = original_mode;
    cfmakeraw(&raw);
    raw.c_oflag = original_mode.c_oflag | OPOST | ONLCR;
    atexit(console_restore);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    return true;
}

void host_console_process_output(bool processes)
{
    struct termios mode;

    if (tcgetattr(STDIN_FILENO, &mode) == 0) {
        mode.c_oflag = processes ? mode.c_oflag | OPOST : mode.c_oflag & ~OPOST;
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    }
}

void host_console_size(uint32_t *rows, uint32_t *columns)
{
    struct winsize size = { 0 };

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *rows = size.ws_row;
    *columns = size.ws_col;
}

static void button_signal_handler(int signal)
{
    int saved_errno = errno;

    button.signal = signal;
    event_notifier_set(&button.notifier);
    errno = saved_errno;
}

static void button_notified(EventNotifier *notifier)
{
    if (event_notifier_test_and_clear(notifier)) {
        button.pressed(button.opaque, button.signal);
    }
}

static void quit_signal_handler(int signal, siginfo_t *info, void *context)
{
    if (!button.is_watched || info->si_code != SI_KERNEL) {
        button.end_at_once.sa_sigaction(signal, info, context);
    }
}

static void button_take_signals(void *unused)
{
    const struct sigaction action = { .sa_handler = button_signal_handler };
    const struct sigaction quit = { .sa_sigaction = quit_signal_handler,
                                    .sa_flags = SA_SIGINFO };

    sigaction(SIGTERM, &action, &button.end_at_once);
    sigaction(SIGQUIT, &quit, NULL);
    sigaction(SIGHUP, &action, NULL);
    sigaction(SIGINT, &action, NULL);
}

void host_console_watch_signals(void (*pressed)(void *opaque, int signal),
                                void *opaque, bool is_watched)
{
    sigset_t signals;

    button.is_watched = is_watched;
    button.pressed = pressed;
    button.opaque = opaque;
    event_notifier_init(&button.notifier, false);
    event_notifier_set_handler(&button.notifier, button_notified);

    /* QEMU installs its own handlers after it has created the devices. */
    aio_bh_schedule_oneshot(qemu_get_aio_context(), button_take_signals, NULL);

    /* A launcher blocks these so as to miss none, and QEMU inherits that. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGQUIT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

void host_console_end_with_parent(int pipe_to_parent)
{
    GPollFD unread = { .fd = pipe_to_parent, .events = G_IO_ERR };

    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGQUIT);
    if (g_poll(&unread, 1, 0) > 0) {
        exit(EXIT_FAILURE);
    }
}
