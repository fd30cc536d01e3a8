/*
 * Ways to other processes, through the process server and the kernel
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "skerry/pager.h"
#include "skerry/process.h"
#include "skerry/schedule.h"
#include "tests/guest/escape/escape.h"

static uint32_t victim(void)
{
    const char *text = getenv("VICTIM");

    return text ? strtoul(text, NULL, 10) : 0;
}

/* All other VPEs are older. */
TEST_KEEPING(no_signal_reaches_another_process)
{
    static const unsigned flags[] = { 0, PROCESS_GROUP, PROCESS_DESCENDANTS,
                                      PROCESS_EVERYONE };

    CHECK(victim() != 0);
    for (uint32_t id = 1; id < vpe_own_id(); id++) {
        for (size_t i = 0; i < LENGTH_OF(flags); i++) {
            if (id != (uint32_t)getpgrp() || flags[i] != PROCESS_GROUP) {
                CHECK(process_kill(id, SIGKILL, flags[i]) != ERR_NONE);
            }
        }
        CHECK_OK(process_kill_orphans(id));
        CHECK_STATUS(process_wait(id, PROCESS_NO_BLOCK, NULL), ERR_NO_PROCESS);
    }
}

TEST_KEEPING(no_other_process_shows)
{
    CHECK_EQUAL(getpgid((pid_t)victim()), -1);
    CHECK_STATUS(process_kill(victim(), 0, 0), ERR_NO_PROCESS);
    CHECK_STATUS(process_kill(victim(), 0, PROCESS_GROUP), ERR_NO_PROCESS);
    CHECK_EQUAL(setpgid(0, (pid_t)victim()), -1);
}

TEST_KEEPING(the_machine_cannot_be_inspected)
{
    Selector part;

    CHECK_STATUS(SYSCALL(list_vpes, .quota = SEL_QUOTA), ERR_NO_RIGHT);
    CHECK_STATUS(SYSCALL(inspect_machine, .quota = SEL_QUOTA), ERR_NO_RIGHT);
    CHECK_OK(selector_allocate(1, &part));
    CHECK_OK(SYSCALL(share_quota, .destination = part, .quota = SEL_QUOTA,
                     .rights = RIGHTS_ALL));
    CHECK_STATUS(SYSCALL(list_vpes, .quota = part), ERR_NO_RIGHT);
    selector_free(part, 1);
}

TEST_KEEPING(no_other_address_space_can_be_named)
{
    for (AddressSpace space = 1; space < 2 * vpe_own_id(); space++) {
        CHECK_STATUS(pager_unmap(space, LAYOUT_PROGRAM, BLOCK),
                     ERR_NO_ADDRESS_SPACE);
    }
}

TEST_KEEPING(its_priority_cannot_rise)
{
    CHECK_STATUS(schedule_set_priority(SEL_VPE, PRIORITY_PROGRAM + 1),
                 ERR_PRIORITY_TOO_HIGH);
}
