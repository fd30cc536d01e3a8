/*
 * The process's one timer, which sends SIGALRM
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/clock.h"
#include "userland/posix/internal.h"

StartAlarm posix_alarm;

uint64_t posix_ring_alarm(uint64_t now)
{
    StartAlarm *alarm = &posix_alarm;

    if (alarm->due != NO_TIME_LIMIT && alarm->due <= now) {
        alarm->due =
            alarm->interval == 0
                ? NO_TIME_LIMIT
                : now + alarm->interval - (now - alarm->due) % alarm->interval;
        posix_send_self(SIGALRM, &(SignalOrigin){ .code = SI_KERNEL });
    }
    return alarm->due;
}

/* Zero would say that it is off. */
static uint64_t time_left(void)
{
    uint64_t now = clock_now();
    uint64_t due = posix_ring_alarm(now);

    return due == NO_TIME_LIMIT ? 0 : max_u64(due - now, MICROSECONDS);
}

static void set(uint64_t delay, uint64_t interval)
{
    posix_alarm = delay ? (StartAlarm){ clock_now() + delay, interval }
                        : (StartAlarm){ 0 };
    posix_want_attention();
}

long linux_alarm(unsigned seconds)
{
    uint64_t left = time_left();

    set(seconds * SECONDS, 0);
    return left ? (long)max_u64((left + SECONDS / 2) / SECONDS, 1) : 0;
}

static Status check_timer(int which)
{
    if (which == ITIMER_VIRTUAL || which == ITIMER_PROF) {
        return ERR_UNKNOWN_CALL;
    }
    return which == ITIMER_REAL ? ERR_NONE : ERR_BAD_ARGUMENT;
}

static struct itimerval describe(void)
{
    uint64_t left = time_left();
    LinuxTimeval value = posix_to_timeval(left);
    LinuxTimeval interval = posix_to_timeval(posix_alarm.interval);

    return (struct itimerval){
        .it_interval = { interval.tv_sec, interval.tv_usec },
        .it_value = { value.tv_sec, value.tv_usec },
    };
}

long linux_getitimer(int which, struct itimerval *result)
{
    struct itimerval timer = describe();

    TRY_NATIVE(check_timer(which));
    return posix_copy_out(result, &timer, sizeof(timer));
}

static Status read_duration(struct timeval time, uint64_t *nanoseconds)
{
    if (time.tv_sec < 0 || (uint64_t)time.tv_usec >= MICROSECONDS_PER_SECOND) {
        return ERR_BAD_ARGUMENT;
    }
    *nanoseconds = posix_to_nanoseconds(
        &(struct timespec){ time.tv_sec, (long)(time.tv_usec * MICROSECONDS) });
    return ERR_NONE;
}

long linux_setitimer(int which, const struct itimerval *timer,
                     struct itimerval *old)
{
    struct itimerval before = describe();
    uint64_t delay = 0;
    uint64_t interval = 0;

    TRY_NATIVE(check_timer(which));
    if (timer) {
        TRY_NATIVE(posix_check_in(timer, sizeof(*timer)));
        TRY_NATIVE(read_duration(timer->it_value, &delay));
        TRY_NATIVE(read_duration(timer->it_interval, &interval));
    }
    set(delay, interval);
    return old ? posix_copy_out(old, &before, sizeof(before)) : 0;
}
