/*
 * What the kernel and the pager report, as values
 *
 * Each ends the case if it is refused.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_INSPECT_H
#define TESTS_GUEST_INSPECT_H

#include "skerry/pager.h"
#include "skerry/schedule.h"
#include "skerry/syscall.h"
#include "tests/guest/harness.h"

static inline MachineInfo inspect_machine(void)
{
    MachineInfo machine;

    CHECK_OK(SYSCALL_QUERY(inspect_machine, &machine, .quota = SEL_QUOTA));
    return machine;
}

static inline Resources machine_in_use(void)
{
    return inspect_machine().resources.used;
}

static inline ScheduleInfo inspect_schedule(Selector vpe)
{
    ScheduleInfo info;

    CHECK_OK(schedule_inspect(vpe, &info));
    return info;
}

static inline ScheduleInfo own_schedule(void)
{
    return inspect_schedule(SEL_VPE);
}

static inline PagerUsage own_usage(void)
{
    PagerUsage usage;

    CHECK_OK(pager_usage(PAGER_OWN_SPACE, &usage));
    return usage;
}

/* What the pager has given to others than the caller */
static inline int64_t frames_of_others(void)
{
    PagerUsage now = own_usage();
    int64_t bytes = (int64_t)(now.total - now.free - now.resident);

    return bytes / (int64_t)LAYOUT_PAGE_SIZE;
}

#endif
