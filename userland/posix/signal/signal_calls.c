/*
 * The calls that set actions and masks, wait for signals, and send to a thread
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/clock.h"
#include "userland/posix/internal.h"

static bool is_signal(int signal)
{
    return signal >= 1 && signal <= LINUX_SIGNALS;
}

static Status read_set(const sigset_t *set, size_t size, sigset_t *copy)
{
    if (size != sizeof(*set)) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(posix_check_in(set, size));
    *copy = *set & ~UNCHANGEABLE_SIGNALS;
    return ERR_NONE;
}

long linux_rt_sigaction(int signal, const struct sigaction *action,
                        struct sigaction *old, size_t set_size)
{
    if (set_size != sizeof(sigset_t) || !is_signal(signal) ||
        (action && (SIGNAL_BIT(signal) & UNCHANGEABLE_SIGNALS))) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_in(action, action ? sizeof(*action) : 0));
    TRY_NATIVE(posix_check_out_unless_null(old, sizeof(*old)));

    struct sigaction before = posix_actions[signal];
    if (action) {
        struct sigaction copy = *action;

        copy.sa_mask &= ~UNCHANGEABLE_SIGNALS;
        posix_set_action(signal, &copy);
    }
    if (old) {
        *old = before;
    }
    return 0;
}

long linux_rt_sigprocmask(int how, const sigset_t *set, sigset_t *old,
                          size_t set_size)
{
    sigset_t before = posix_thread->signals.blocked;
    sigset_t given;

    if (set_size != sizeof(sigset_t)) {
        return -EINVAL;
    }
    if (set) {
        TRY_NATIVE(read_set(set, set_size, &given));
        switch (how) {
        case SIG_BLOCK:
            posix_set_mask(before | given);
            break;
        case SIG_UNBLOCK:
            posix_set_mask(before & ~given);
            break;
        case SIG_SETMASK:
            posix_set_mask(given);
            break;
        default:
            return -EINVAL;
        }
    }
    return old ? posix_copy_out(old, &before, sizeof(before)) : 0;
}

long linux_rt_sigpending(sigset_t *set, size_t set_size)
{
    sigset_t held_back;

    if (set_size > sizeof(sigset_t)) {
        return -EINVAL;
    }
    posix_take_signals();
    held_back = posix_pending_signals() & posix_thread->signals.blocked;
    return posix_copy_out(set, &held_back, set_size);
}

long linux_pause(void)
{
    do {
        (void)posix_wait(&(PosixWait){ .deadline = NO_TIME_LIMIT });
    } while (!posix_signal_is_due());
    return -EINTR;
}

long linux_rt_sigsuspend(const sigset_t *set, size_t set_size)
{
    sigset_t mask;

    TRY_NATIVE(read_set(set, set_size, &mask));
    posix_mask_until_return(mask);
    return linux_pause();
}

long linux_rt_sigtimedwait(const sigset_t *set, siginfo_t *result,
                           const struct timespec *limit, size_t set_size)
{
    ThreadSignals *signals = &posix_thread->signals;
    PosixWait wait = { .deadline = NO_TIME_LIMIT };
    Status status = ERR_NONE;
    SignalOrigin origin;
    siginfo_t info;
    sigset_t wanted;
    int signal;

    TRY_NATIVE(read_set(set, set_size, &wanted));
    if (limit) {
        TRY_NATIVE(
            posix_deadline(CLOCK_MONOTONIC, false, limit, &wait.deadline));
    }
    signals->awaited = wanted;
    posix_take_signals();
    while (!(signal = posix_dequeue_signal(wanted, &origin)) &&
           status == ERR_NONE) {
        status = posix_wait(&wait);
    }
    signals->awaited = 0;
    posix_pass_on_signals();
    if (!signal) {
        return status == ERR_TIMED_OUT ? -EAGAIN : -EINTR;
    }
    posix_describe_signal(signal, &origin, &info);
    return (result ? posix_copy_out(result, &info, sizeof(info)) : 0) ?: signal;
}

static long send_to_thread(Thread *thread, int signal)
{
    if (signal != 0 && !is_signal(signal)) {
        return -EINVAL;
    }
    if (signal != 0 && posix_signal_stops(signal)) {
        return posix_missing_case();
    }
    if (signal != 0) {
        posix_send_thread(thread, signal,
                          &(SignalOrigin){ .code = SI_TKILL,
                                           .process = (int)linux_getpid() });
    }
    return 0;
}

/* Of another process, only the first thread can be named, by that one's id. */
long linux_tkill(int id, int signal)
{
    Thread *thread;

    if (id <= 0) {
        return -EINVAL;
    }
    thread = posix_thread_addressed(id);
    return thread ? send_to_thread(thread, signal) : linux_kill(id, signal);
}

long linux_tgkill(int process, int id, int signal)
{
    Thread *thread;

    if (process <= 0 || id <= 0) {
        return -EINVAL;
    }
    if (process != linux_getpid()) {
        return id == process ? linux_kill(id, signal) : -ESRCH;
    }
    thread = posix_thread_addressed(id);
    return thread ? send_to_thread(thread, signal) : -ESRCH;
}
