/*
 * Yielding, nice values, and the one core that each process sees
 *
 * Each step of niceness is one priority below PRIORITY_PROGRAM, as far as there
 * are priorities.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/schedule.h"

#include "userland/posix/internal.h"

/* Several values share the lowest priority, yet each must read back. */
static int last_nice;

static int clamp(int value, int lowest, int highest)
{
    if (value < lowest) {
        return lowest;
    }
    return value > highest ? highest : value;
}

static unsigned priority_of(int nice)
{
    return clamp(PRIORITY_PROGRAM - nice, 0, PRIORITY_HIGHEST);
}

static Status check_target(int which, int who)
{
    if (which < PRIO_PROCESS || which > PRIO_USER) {
        return ERR_BAD_ARGUMENT;
    }
    return which == PRIO_PROCESS && posix_is_self(who) ? ERR_NONE
                                                       : ERR_UNKNOWN_CALL;
}

/* Linux returns PRIO_MAX - nice, which cannot be taken for an errno. */
long linux_getpriority(int which, int who)
{
    unsigned priority;

    TRY_NATIVE(check_target(which, who));
    TRY_NATIVE(schedule_own_priority(&priority));
    if (priority != priority_of(last_nice)) {
        last_nice = PRIORITY_PROGRAM - (int)priority;
    }
    return PRIO_MAX - last_nice;
}

long linux_setpriority(int which, int who, int nice)
{
    TRY_NATIVE(check_target(which, who));
    nice = clamp(nice, PRIO_MIN, PRIO_MAX - 1);
    TRY_NATIVE(schedule_set_priority(SEL_VPE, priority_of(nice)));
    last_nice = nice;
    return 0;
}

long linux_sched_yield(void)
{
    if (!posix_yield()) {
        schedule_yield();
    }
    return 0;
}

long linux_sched_setaffinity(int process, unsigned size, const uint8_t *mask)
{
    if (!posix_is_self(process)) {
        return posix_missing_case();
    }
    if (size == 0) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_in(mask, sizeof(*mask)));
    return *mask & 1 ? 0 : -EINVAL;
}

long linux_sched_getaffinity(int process, unsigned size, uint64_t *mask)
{
    if (process < 0 || (process > 0 && linux_kill(process, 0) == -ESRCH)) {
        return -ESRCH;
    }
    if (size == 0 || size % sizeof(*mask) != 0) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_out(mask, sizeof(*mask)));
    *mask = 1;
    return sizeof(*mask);
}
