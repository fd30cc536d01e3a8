/*
 * Signals, as far as they go without running a handler
 *
 * Dispositions and the mask are kept and obeyed for the signals that a program
 * causes itself: by raise or abort, or by writing to a broken pipe.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/vpe.h"
#include "userland/posix/internal.h"

#define SIGNAL_BIT(signal) (1UL << ((signal)-1))

#define UNCHANGEABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define IGNORED_BY_DEFAULT                                            \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | \
     SIGNAL_BIT(SIGWINCH))
#define STOPS_BY_DEFAULT                                               \
    (SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | \
     SIGNAL_BIT(SIGTTOU))

typedef enum Effect {
    EFFECT_NONE,
    EFFECT_END,
    EFFECT_STOP,
    EFFECT_HANDLER,
} Effect;

static struct sigaction actions[LINUX_SIGNALS + 1];
static sigset_t blocked;
static sigset_t pending;

static bool is_signal(int signal)
{
    return signal >= 1 && signal <= LINUX_SIGNALS;
}

static Effect effect_of(int signal)
{
    __sighandler_t handler = actions[signal].sa_handler;

    if (handler != SIG_DFL) {
        return handler == SIG_IGN ? EFFECT_NONE : EFFECT_HANDLER;
    }
    if (SIGNAL_BIT(signal) & IGNORED_BY_DEFAULT) {
        return EFFECT_NONE;
    }
    return SIGNAL_BIT(signal) & STOPS_BY_DEFAULT ? EFFECT_STOP : EFFECT_END;
}

/* One whose effect has become impossible since it was raised stays pending. */
static void deliver_pending(void)
{
    for (sigset_t due = pending & ~blocked; due != 0; due &= due - 1) {
        int signal = __builtin_ctzl(due) + 1;
        Effect effect = effect_of(signal);

        if (effect == EFFECT_END) {
            vpe_exit_by_signal(signal);
        } else if (effect == EFFECT_NONE) {
            pending &= ~SIGNAL_BIT(signal);
        }
    }
}

long posix_raise(int signal)
{
    Effect effect = effect_of(signal);

    if (effect == EFFECT_HANDLER || effect == EFFECT_STOP) {
        return -ENOSYS;
    }
    pending |= SIGNAL_BIT(signal);
    deliver_pending();
    return 0;
}

long linux_rt_sigaction(int signal, const struct sigaction *action,
                        struct sigaction *old, size_t set_size)
{
    if (set_size != sizeof(sigset_t) || !is_signal(signal) ||
        (action && (SIGNAL_BIT(signal) & UNCHANGEABLE))) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_in(action, action ? sizeof(*action) : 0));
    TRY_NATIVE(posix_check_out_unless_null(old, sizeof(*old)));

    struct sigaction before = actions[signal];
    if (action) {
        actions[signal] = *action;
        actions[signal].sa_mask &= ~UNCHANGEABLE;
        if (effect_of(signal) == EFFECT_NONE) {
            pending &= ~SIGNAL_BIT(signal);
        }
    }
    if (old) {
        *old = before;
    }
    return 0;
}

static Status change_mask(int how, sigset_t set)
{
    switch (how) {
    case SIG_BLOCK:
        set |= blocked;
        break;
    case SIG_UNBLOCK:
        set = blocked & ~set;
        break;
    case SIG_SETMASK:
        break;
    default:
        return ERR_BAD_ARGUMENT;
    }
    blocked = set & ~UNCHANGEABLE;
    deliver_pending();
    return ERR_NONE;
}

long linux_rt_sigprocmask(int how, const sigset_t *set, sigset_t *old,
                          size_t set_size)
{
    sigset_t before = blocked;

    if (set_size != sizeof(sigset_t)) {
        return -EINVAL;
    }
    if (set) {
        TRY_NATIVE(posix_check_in(set, sizeof(*set)));
        TRY_NATIVE(change_mask(how, *set));
    }
    return old ? posix_copy_out(old, &before, sizeof(before)) : 0;
}

long linux_rt_sigpending(sigset_t *set, size_t set_size)
{
    sigset_t held_back = pending & blocked;

    if (set_size > sizeof(sigset_t)) {
        return -EINVAL;
    }
    return posix_copy_out(set, &held_back, set_size);
}

long linux_kill(int process, int signal)
{
    if (signal != 0 && !is_signal(signal)) {
        return -EINVAL;
    }
    if (process != linux_getpid()) {
        return -ENOSYS;
    }
    return signal == 0 ? 0 : posix_raise(signal);
}

/* The C library remembers this id, and uses it for raise even in a clone. */
static long remembered_thread;

/* The address is for telling other threads of this one's end. */
long linux_set_tid_address(void)
{
    remembered_thread = linux_gettid();
    return remembered_thread;
}

/* A process has one thread, and that has the same id. */
long linux_tkill(int thread, int signal)
{
    if (thread <= 0) {
        return -EINVAL;
    }
    return linux_kill(
        thread == remembered_thread ? (int)linux_gettid() : thread, signal);
}

long linux_tgkill(int process, int thread, int signal)
{
    if (process <= 0 || thread <= 0) {
        return -EINVAL;
    }
    return thread == process ? linux_kill(process, signal) : -ESRCH;
}
