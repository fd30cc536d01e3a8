/*
 * The system calls of scheduling
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"

Status schedule_inspect(Selector vpe, ScheduleInfo *info)
{
    return SYSCALL_QUERY(inspect_schedule, info, .vpe = vpe);
}

Status schedule_own_priority(unsigned *priority)
{
    ScheduleInfo info;

    TRY(schedule_inspect(SEL_VPE, &info));
    *priority = info.priority;
    return ERR_NONE;
}

Status schedule_set_priority(Selector vpe, unsigned priority)
{
    return SYSCALL(set_priority, .vpe = vpe, .priority = priority);
}

void schedule_yield(void)
{
    (void)SYSCALL(yield);
}

Status schedule_join_gang(Selector vpe, Selector member)
{
    return SYSCALL(join_gang, .vpe = vpe, .member = member);
}
