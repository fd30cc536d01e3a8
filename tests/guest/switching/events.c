/*
 * Timers, interrupts and time limits of VPEs that are suspended meanwhile
 *
 * The spinner beside each would notice an interrupt that is not its own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>

#include "tests/guest/ring0.h"
#include "tests/guest/switching/scene.h"
#include "util/doorbell.h"

#define SWITCHES 20
#define FOR_EVER (3600 * SECONDS)

/* Some end before the VPE counts as idle, some during its switch, some after.
 */
static uint64_t any_duration(void)
{
    return 1 + random_below(10 * MICROSECONDS << random_below(8));
}

static void await_switches(const Actor *actor)
{
    uint64_t goal;

    await_progress(actor, 1);
    goal = schedule_of(actor).switches + SWITCHES;
    AWAIT(schedule_of(actor).switches >= goal);
    await_progress(actor, 2);
}

static void take_interrupt(unsigned cause)
{
    CHECK_EQUAL(HELPER_PAGE->interrupts, cause);
    HELPER_PAGE->interrupts = 0;
}

static void wait_with_limits(uintptr_t channel)
{
    ReceiveGate *gate = &((Channel *)channel)->receiver;
    Message message;

    for (;;) {
        uint64_t duration = any_duration();
        uint64_t start = clock_now();

        CHECK_OK(clock_sleep(duration));
        CHECK(clock_now() - start >= duration);
        CHECK_STATUS(receive_gate_receive(gate, &message, duration),
                     ERR_TIMED_OUT);
        CHECK(clock_now() - start >= 2 * duration);
        progress();
    }
}

SCENE(time_limits_pass_and_never_early)
{
    Channel channel = channel_create(1, 8, 1);

    start_spinner(0, LOW);
    await_switches(actor_start(0, HIGH, wait_with_limits, (uintptr_t)&channel));
}

/* The timer may also go off before the sleep, or between the two commands. */
static void sleep_until_the_timer(uintptr_t unused)
{
    for (;;) {
        uint64_t duration = any_duration();
        uint64_t start = clock_now();

        dtu_set_timer(duration);
        spin(random_below(4000));
        CHECK_STATUS(clock_sleep(FOR_EVER), ERR_INTERRUPTED);
        CHECK(clock_now() - start >= duration);
        take_interrupt(DTU_CAUSE_TIMER);
        progress();
    }
}

SCENE(the_timer_wakes_a_suspended_vpe)
{
    start_spinner(0, LOW);
    await_switches(actor_start(0, HIGH, sleep_until_the_timer, 0));
}

static void compute_until_the_timer(uintptr_t unused)
{
    for (;;) {
        uint64_t duration = any_duration();
        uint64_t start = clock_now();

        dtu_set_timer(duration);
        while (!HELPER_PAGE->interrupts) {
            take_turns();
        }
        CHECK(clock_now() - start >= duration);
        take_interrupt(DTU_CAUSE_TIMER);
        progress();
    }
}

SCENE(the_timer_of_a_ready_vpe_interrupts_it_and_no_other)
{
    Actor *first = actor_start(0, MIDDLE, compute_until_the_timer, 0);

    await_switches(actor_start(0, MIDDLE, compute_until_the_timer, 0));
    await_progress(first, 2);
}

static void await_message_interrupts(uintptr_t channel)
{
    ReceiveGate *gate = &((Channel *)channel)->receiver;
    Message message;

    CHECK_OK(receive_gate_activate(gate));
    CHECK_OK(dtu_set_interrupts(1ULL << gate->endpoint));
    for (;;) {
        progress();
        CHECK_STATUS(clock_sleep(FOR_EVER), ERR_INTERRUPTED);
        take_interrupt(DTU_CAUSE_MESSAGE);
        CHECK_OK(receive_gate_fetch(gate, &message));
        message_drop(&message);
    }
}

SCENE(a_message_interrupts_a_suspended_vpe_that_asked_for_it)
{
    Channel channel = channel_create(1, 8, DTU_UNLIMITED_CREDITS);
    Actor *actor =
        actor_start(0, HIGH, await_message_interrupts, (uintptr_t)&channel);

    start_spinner(0, LOW);
    for (unsigned round = 1; round <= SWITCHES; round++) {
        AWAIT(progress_of(actor) == round);
        if (round % 2) {
            AWAIT(schedule_of(actor).state == RUN_BLOCKED);
        }
        CHECK_OK(send_gate_send(&channel.sender, NULL, 0));
    }
    AWAIT(progress_of(actor) == SWITCHES + 1);
}

static void await_child(uintptr_t unused)
{
    Vpe child;

    CHECK_OK(vpe_create(&child, "child", SEL_QUOTA, &stage.placement));
    CHECK_OK(vpe_run(&child, sleep_for_ever, NULL));
    CHECK_OK(clock_sleep(100 * MICROSECONDS));
    CHECK_OK(vpe_kill(&child, SIGKILL));
    CHECK_EQUAL(finish_child(&child), 128 + SIGKILL);
}

SCENE(the_kernels_replies_and_notices_reach_a_suspended_vpe)
{
    start_spinner(0, LOW);
    actor_finish(actor_start(0, MIDDLE, await_child, 0));
}

/* STI takes effect late, so the store comes before the interrupt. */
__attribute__((naked)) static void unmask_and_sleep(void)
{
    __asm__("sti; movl %0, %c1; jmp 1f\n1: nop; cli; ret"
            :
            : "i"(DTU_SLEEP),
              "i"(LAYOUT_DTU_PROGRAM + LAYOUT_DTU_DOORBELL_OFFSET));
}

RING0 static void sleep_after_the_timer(void)
{
    DtuRegisters *registers = DTU_PROGRAM_REGISTERS;

    registers->wait_mask = 0;
    registers->timeout = 1;
    (void)doorbell_run(registers, DTU_SET_TIMER, 0);
    (void)doorbell_run(registers, DTU_SLEEP, 0);
    registers->timeout = 10 * SECONDS;
    unmask_and_sleep();
}

static void sleep_too_late(uintptr_t unused)
{
    ring0_run(sleep_after_the_timer);
    CHECK_STATUS((Status)DTU_PROGRAM_REGISTERS->status, ERR_INTERRUPTED);
}

/* With a thread for each core, that can happen to any sleep. */
SCENE(an_interrupt_just_before_a_sleep_ends_it)
{
    (void)actor_finish(actor_start(0, MIDDLE, sleep_too_late, 0));
}
