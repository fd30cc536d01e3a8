/*
 * Clocks and sleeping, by the DTU's timer
 *
 * A VPE's CPU time is the time since its start, less what it has slept with all
 * its threads in posix_wait.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/clock.h"
#include "userland/posix/internal.h"

/* The seconds that 64 bits of nanoseconds can hold, with any fraction */
#define MAX_SECONDS (INT64_MAX / NANOSECONDS_PER_SECOND - 1)

#define NANOSECONDS_PER_TICK (NANOSECONDS_PER_SECOND / LINUX_TICKS_PER_SECOND)

/* The time since boot that is not this program's CPU time */
static uint64_t time_off_core;

void posix_time_init(void)
{
    time_off_core = clock_now();
}

int64_t posix_to_nanoseconds(const struct timespec *time)
{
    if (time->tv_sec > MAX_SECONDS) {
        return MAX_SECONDS * NANOSECONDS_PER_SECOND;
    }
    if (time->tv_sec < -MAX_SECONDS) {
        return -MAX_SECONDS * NANOSECONDS_PER_SECOND;
    }
    return time->tv_sec * NANOSECONDS_PER_SECOND + time->tv_nsec;
}

LinuxTimeval posix_to_timeval(uint64_t nanoseconds)
{
    return (LinuxTimeval){
        .tv_sec = (long)(nanoseconds / SECONDS),
        .tv_usec = (long)(nanoseconds % SECONDS / MICROSECONDS),
    };
}

static uint64_t cpu_time(void)
{
    return clock_now() - time_off_core;
}

/* As clock_getcpuclockid and pthread_getcpuclockid make them */
static bool names_own_cpu_clock(int clock)
{
    const int id_shift = 3;
    const int of_descriptor = 3;

    return clock < 0 && (clock & of_descriptor) != of_descriptor &&
           posix_is_self(~clock >> id_shift);
}

static Status read_clock(int clock, int64_t *now)
{
    switch (names_own_cpu_clock(clock) ? CLOCK_PROCESS_CPUTIME_ID : clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
        *now = (int64_t)clock_wall();
        return ERR_NONE;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME:
        *now = (int64_t)clock_now();
        return ERR_NONE;
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID:
        *now = (int64_t)cpu_time();
        return ERR_NONE;
    default:
        return ERR_BAD_ARGUMENT;
    }
}

long linux_clock_gettime(int clock, struct timespec *result)
{
    int64_t now;

    TRY_NATIVE(read_clock(clock, &now));
    TRY_NATIVE(posix_check_out(result, sizeof(*result)));
    *result = posix_from_nanoseconds(now);
    return 0;
}

long linux_clock_getres(int clock, struct timespec *result)
{
    struct timespec resolution = { .tv_nsec = 1 };
    int64_t now;

    TRY_NATIVE(read_clock(clock, &now));
    return result ? posix_copy_out(result, &resolution, sizeof(*result)) : 0;
}

long linux_gettimeofday(LinuxTimeval *result, struct timezone *zone)
{
    TRY_NATIVE(posix_check_out_unless_null(result, sizeof(*result)));
    TRY_NATIVE(posix_check_out_unless_null(zone, sizeof(*zone)));
    if (result) {
        *result = posix_to_timeval(clock_wall());
    }
    if (zone) {
        *zone = (struct timezone){ 0 };
    }
    return 0;
}

long linux_time(long *result)
{
    long now = (long)(clock_wall() / SECONDS);

    TRY_NATIVE(posix_check_out_unless_null(result, sizeof(*result)));
    if (result) {
        *result = now;
    }
    return now;
}

void posix_count_sleep(uint64_t duration)
{
    time_off_core += duration;
}

Status posix_deadline(int clock, bool is_absolute, const struct timespec *time,
                      uint64_t *deadline)
{
    int64_t now = 0;

    TRY(posix_check_in(time, sizeof(*time)));
    if (time->tv_sec < 0 || !posix_time_is_normal(time)) {
        return ERR_BAD_ARGUMENT;
    }
    if (is_absolute) {
        TRY(read_clock(clock, &now));
    }
    int64_t duration = posix_to_nanoseconds(time) - now;

    *deadline = clock_now() + (duration > 0 ? duration : 0);
    return ERR_NONE;
}

long linux_clock_nanosleep(int clock, unsigned flags,
                           const struct timespec *time, struct timespec *left)
{
    bool is_absolute = flags & TIMER_ABSTIME;
    PosixWait wait = { 0 };
    Status status;
    int64_t now;

    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC &&
        clock != CLOCK_BOOTTIME) {
        TRY_NATIVE(read_clock(clock, &now));
        return -EOPNOTSUPP;
    }
    TRY_NATIVE(posix_deadline(clock, is_absolute, time, &wait.deadline));
    status = posix_wait(&wait);
    if (status == ERR_TIMED_OUT) {
        return 0;
    }
    if (left && !is_absolute) {
        uint64_t stop = min_u64(clock_now(), wait.deadline);

        TRY_NATIVE(posix_check_out(left, sizeof(*left)));
        *left = posix_from_nanoseconds((int64_t)(wait.deadline - stop));
    }
    return -EINTR;
}

long linux_nanosleep(const struct timespec *duration, struct timespec *left)
{
    return linux_clock_nanosleep(CLOCK_MONOTONIC, 0, duration, left);
}

long linux_times(struct tms *result)
{
    TRY_NATIVE(posix_check_out_unless_null(result, sizeof(*result)));
    if (result) {
        *result = (struct tms){
            .tms_utime = (long)(cpu_time() / NANOSECONDS_PER_TICK),
        };
    }
    return (long)(clock_now() / NANOSECONDS_PER_TICK);
}

long linux_getrusage(int who, struct rusage *result)
{
    struct rusage usage = { 0 };

    if (who == RUSAGE_SELF || who == RUSAGE_THREAD) {
        usage.ru_utime = posix_to_timeval(cpu_time());
    } else if (who != RUSAGE_CHILDREN) {
        return -EINVAL;
    }
    return posix_copy_out(result, &usage, sizeof(usage));
}
