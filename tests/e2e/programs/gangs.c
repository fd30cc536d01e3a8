/*
 * Prints the gang and the name of each VPE that is in one
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "skerry/syscall.h"

static Status print_members(void)
{
    VpeInfo vpe = { .id = 0 };

    for (;;) {
        uint32_t after = vpe.id;
        ScheduleInfo schedule;

        TRY(SYSCALL_QUERY(list_vpes, &vpe, .quota = SEL_QUOTA, .after = after));
        TRY(SYSCALL_QUERY(list_schedule, &schedule, .quota = SEL_QUOTA,
                          .id = vpe.id));
        if (schedule.gang) {
            printf("%lu %s\n", schedule.gang, vpe.name);
        }
    }
}

int main(void)
{
    return print_members() != ERR_END_OF_LIST;
}
