/*
 * The DTU's interrupts, for its timer and for messages
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/helper.h"
#include "skerry/dtu.h"
#include "tests/guest/gate/channel.h"

static uint64_t take_interrupts(void)
{
    HelperPage *page = (HelperPage *)LAYOUT_HELPER_PAGE;

    return __atomic_exchange_n(&page->interrupts, 0, __ATOMIC_SEQ_CST);
}

static uint64_t spin_until_interrupted(void)
{
    uint64_t causes;

    while (!(causes = take_interrupts())) {
    }
    return causes;
}

TEST(the_timer_interrupts_a_busy_core)
{
    dtu_set_timer(50 * MICROSECONDS);
    CHECK_EQUAL(spin_until_interrupted(), DTU_CAUSE_TIMER);
}

TEST(the_timer_interrupts_a_sleep)
{
    Status status;

    /* On a slow host the timer may be over before the sleep has begun. */
    do {
        dtu_set_timer(2 * MILLISECONDS);
        status = clock_sleep(200 * MILLISECONDS);
        CHECK_EQUAL(spin_until_interrupted(), DTU_CAUSE_TIMER);
    } while (status == ERR_NONE);
    CHECK_STATUS(status, ERR_INTERRUPTED);
}

TEST(a_call_outlasts_an_interrupt)
{
    Vpe child;

    open_channel(1, 1);
    start_receiver(&child, add_label_late);
    dtu_set_timer(500 * MICROSECONDS);
    CHECK_EQUAL(call(&sender, 1), 8);
    CHECK_EQUAL(spin_until_interrupted(), DTU_CAUSE_TIMER);
    vpe_destroy(&child);
    close_channel();
}

TEST(a_message_interrupts_a_busy_core)
{
    Vpe child;

    open_own_channel(1, 1);
    CHECK_OK(dtu_set_interrupts(1ULL << receiver.endpoint));
    create_child(&child);
    CHECK_OK(vpe_delegate(&child, sender.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(&child, call_once, NULL));
    CHECK_EQUAL(spin_until_interrupted(), DTU_CAUSE_MESSAGE);
    CHECK_OK(dtu_set_interrupts(0));
    CHECK_OK(answer(receive(), 3));
    CHECK_EQUAL(finish_child(&child), 3);
    close_channel();
}
