/*
 * How long the highest priority waits for its PE after a timer event
 *
 * With `--seed 0` and `--cores 1`, the clock counts the instructions of the
 * kernel and of that core. The slices have to be short, so that the deadlines
 * fall into all steps of the switches among the other VPEs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "tests/guest/switching/scene.h"

/* Instructions, from the deadline to the reading of the clock after it */
#define BOUND 3000

#define MOST_READY 200
#define DEADLINES 600

/* From before the sleeper's own switch begins until some slices later */
#define SHORTEST (18 * MICROSECONDS)
#define STEP 61

static MemoryGate flags;
static Vpe others[MOST_READY];

static int spin_for_ever(void *index)
{
    const bool started = true;

    (void)memory_gate_write(&flags, (uintptr_t)index, &started, 1);
    spin(UINT64_MAX);
    return 0;
}

static bool is_spinning(unsigned index)
{
    bool started;

    CHECK_OK(memory_gate_read(&flags, index, &started, 1));
    return started;
}

/* At the caller's own priority they would slow down the making of the rest. */
static void add_others(unsigned first, unsigned end)
{
    for (uintptr_t i = first; i < end; i++) {
        CHECK_OK(vpe_create(&others[i], "other", SEL_QUOTA, NULL));
        CHECK_OK(vpe_delegate(&others[i], flags.selector, READ_WRITE));
        CHECK_OK(vpe_load_clone(&others[i], spin_for_ever, (void *)i));
        CHECK_OK(
            SYSCALL(set_priority, .vpe = others[i].selector, .priority = LOW));
    }
    for (unsigned i = first; i < end; i++) {
        CHECK_OK(vpe_start(&others[i]));
    }
    for (unsigned i = first; i < end; i++) {
        AWAIT(is_spinning(i));
    }
}

static uint64_t switches_of_others(unsigned count)
{
    uint64_t switches = 0;

    for (unsigned i = 0; i < count; i++) {
        ScheduleInfo info = inspect_schedule(others[i].selector);

        CHECK_EQUAL(info.state, RUN_READY);
        switches += info.switches;
    }
    return switches;
}

static uint64_t lateness(uint64_t duration)
{
    uint64_t deadline = clock_now() + duration;

    CHECK_OK(clock_sleep(duration));
    return clock_now() - deadline;
}

static uint64_t worst_latency(unsigned ready)
{
    uint64_t before = switches_of_others(ready);
    uint64_t worst = 0;
    uint64_t sum = 0;

    (void)lateness(SHORTEST); /* takes the page faults */
    for (unsigned i = 0; i < DEADLINES; i++) {
        uint64_t latency = lateness(SHORTEST + i * STEP);

        worst = max_u64(worst, latency);
        sum += latency;
    }
    /* Not only did each deadline preempt one: they also took turns. */
    CHECK(switches_of_others(ready) - before > DEADLINES * 3 / 2);
    printf("%u ready: at most %lu instructions, and %lu on average\n", ready,
           worst, sum / DEADLINES);
    fflush(stdout);
    return worst;
}

TEST(the_latency_has_one_bound_with_4_and_with_200_vpes_ready)
{
    uint64_t few;
    uint64_t many;

    CHECK_OK(memory_gate_create(&flags, PAGE, READ_WRITE));
    add_others(0, 4);
    few = worst_latency(4);
    add_others(4, MOST_READY);
    many = worst_latency(MOST_READY);
    for (unsigned i = 0; i < MOST_READY; i++) {
        vpe_destroy(&others[i]);
    }
    memory_gate_destroy(&flags);
    CHECK(few <= BOUND);
    CHECK(many <= BOUND);
}
