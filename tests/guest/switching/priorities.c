/*
 * Who gets a PE: strict priorities, round robin within each, and yielding
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/switching/scene.h"

#define ROUNDS 10

static void check_starved(const Actor *starved, const Actor *running)
{
    uint64_t before;

    await_progress(running, 2);
    before = progress_of(starved);
    await_progress(running, 100);
    CHECK_EQUAL(progress_of(starved), before);
    CHECK_EQUAL(schedule_of(starved).state, RUN_READY);
}

SCENE(only_the_highest_priority_runs)
{
    static const unsigned priorities[] = { 0, 1, MIDDLE, MIDDLE + 1 };
    Actor *actors[LENGTH_OF(priorities)];

    for (unsigned i = 0; i < LENGTH_OF(actors); i++) {
        actors[i] = start_spinner(0, priorities[i]);
    }
    for (unsigned top = LENGTH_OF(actors) - 1; top > 0; top--) {
        for (unsigned i = 0; i < top; i++) {
            check_starved(actors[i], actors[top]);
        }
        actor_destroy(actors[top]);
    }
    await_progress(actors[0], 2);
}

SCENE(a_new_priority_takes_effect_on_a_ready_and_on_a_running_vpe)
{
    Actor *first = start_spinner(0, LOW);
    Actor *second = start_spinner(0, MIDDLE);

    actor_set_priority(first, HIGH);
    CHECK_EQUAL(schedule_of(first).priority, HIGH);
    check_starved(second, first);
    actor_set_priority(first, LOW);
    check_starved(first, second);
}

SCENE(equals_all_get_their_turns)
{
    Actor *actors[3];

    for (unsigned i = 0; i < LENGTH_OF(actors); i++) {
        actors[i] = start_spinner(0, MIDDLE);
    }
    for (unsigned i = 0; i < LENGTH_OF(actors); i++) {
        uint64_t before = schedule_of(actors[i]).switches;

        AWAIT(schedule_of(actors[i]).switches > before + 1);
        await_progress(actors[i], 1);
    }
}

static Status set_priority(Selector vpe, uint64_t priority)
{
    return SYSCALL(set_priority, .vpe = vpe, .priority = priority);
}

static void try_to_rise(uintptr_t unused)
{
    Vpe child;

    CHECK_OK(vpe_create(&child, "child", SEL_QUOTA, &stage.placement));
    CHECK_EQUAL(inspect_schedule(child.selector).priority, MIDDLE);
    CHECK_STATUS(set_priority(child.selector, MIDDLE + 1),
                 ERR_PRIORITY_TOO_HIGH);
    CHECK_STATUS(set_priority(SEL_VPE, MIDDLE + 1), ERR_PRIORITY_TOO_HIGH);
    CHECK(set_priority(SEL_VPE, 1ULL << 32) != ERR_NONE);
    CHECK(set_priority(SEL_VPE, UINT64_MAX) != ERR_NONE);
    CHECK_STATUS(set_priority(SEL_MEMORY, LOW), ERR_WRONG_TYPE);
    CHECK_EQUAL(own_schedule().priority, MIDDLE);

    CHECK_OK(set_priority(child.selector, 0));
    CHECK_OK(set_priority(child.selector, MIDDLE));
    CHECK_OK(set_priority(SEL_VPE, LOW));
    CHECK_STATUS(set_priority(SEL_VPE, MIDDLE), ERR_PRIORITY_TOO_HIGH);
    vpe_destroy(&child);
}

SCENE(a_vpe_gives_nobody_a_higher_priority_than_its_own)
{
    actor_finish(actor_start(0, MIDDLE, try_to_rise, 0));
}

static void yield_to_an_equal(uintptr_t unused)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t before = own_schedule().switches;

        yield();
        CHECK(own_schedule().switches > before);
    }
}

SCENE(a_yield_lets_an_equal_run)
{
    start_spinner(0, MIDDLE);
    actor_finish(actor_start(0, MIDDLE, yield_to_an_equal, 0));
}

SCENE(a_vpe_that_sleeps_lets_a_lower_one_run_and_then_preempts_it)
{
    Actor *low = start_spinner(0, LOW);
    Actor *high = actor_start(0, HIGH, napper, 2 * MILLISECONDS);

    await_progress(high, 2);
    await_progress(low, 2);
    await_progress(high, 2);
}
