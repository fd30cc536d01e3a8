/*
 * The DTU's clock, sleeping, and the deadlines of waits that may be repeated
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/await.h"
#include "userland/lib/interrupt.h"

uint64_t clock_now(void)
{
    (void)doorbell_run(REGISTERS, DTU_CLOCK, 0);
    return REGISTERS->value;
}

uint64_t clock_wall(void)
{
    uint64_t now = clock_now();

    return REGISTERS->epoch + now;
}

Status clock_sleep(uint64_t duration)
{
    if (duration > 0 && await_any(NULL, 0, duration) == ERR_INTERRUPTED) {
        return leave_wait(ERR_INTERRUPTED);
    }
    return ERR_NONE;
}

uint64_t deadline_after(uint64_t time_limit)
{
    uint64_t deadline;

    if (time_limit == NO_TIME_LIMIT ||
        __builtin_add_overflow(clock_now(), time_limit, &deadline)) {
        return NO_TIME_LIMIT;
    }
    return deadline;
}

uint64_t deadline_remaining(uint64_t deadline)
{
    uint64_t now;

    if (deadline == NO_TIME_LIMIT) {
        return NO_TIME_LIMIT;
    }
    now = clock_now();
    return deadline > now ? deadline - now : 1;
}
