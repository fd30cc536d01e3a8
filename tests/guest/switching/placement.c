/*
 * Which PE a VPE runs on. The stage has two, and nobody else uses them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/counters.h"
#include "tests/guest/ring0.h"
#include "tests/guest/switching/core.h"
#include "tests/guest/switching/traffic.h"

#define MOVES 4
#define FOR_EVER (3600 * SECONDS)

static bool run_side_by_side(const Actor *first, const Actor *second)
{
    ScheduleInfo one = schedule_of(first);
    ScheduleInfo other = schedule_of(second);

    return one.state == RUN_RUNNING && other.state == RUN_RUNNING &&
           one.pe != other.pe;
}

static void check_unnoticed(const Actor *actor, const ScheduleInfo *before)
{
    ScheduleInfo now = schedule_of(actor);

    CHECK_EQUAL(now.calls, before->calls);
    CHECK_EQUAL(now.reports, before->reports);
    CHECK_EQUAL(now.forwards, before->forwards);
    CHECK_EQUAL(now.switches, 0);
}

SCENE(the_kernel_hears_nothing_of_vpes_with_pes_of_their_own)
{
    Traffic traffic = traffic_create(1, 8, 1);
    ScheduleInfo before[2];
    Actor *server;
    Actor *client;

    traffic.most_turns = 50000; /* so that each is idle at times */
    server = actor_start(ANYWHERE, MIDDLE, receiver, (uintptr_t)&traffic);
    client = actor_start(ANYWHERE, MIDDLE, caller, (uintptr_t)&traffic);
    await_progress(client, 4);
    before[0] = schedule_of(server);
    before[1] = schedule_of(client);
    CHECK(before[0].pe != before[1].pe);
    await_progress(client, 40);
    check_unnoticed(server, &before[0]);
    check_unnoticed(client, &before[1]);
}

SCENE(a_sleeper_keeps_its_pe_until_another_wants_it)
{
    Actor *sleeper = actor_start(0, HIGH, napper, FOR_EVER);

    AWAIT(progress_of(sleeper) == 1 &&
          schedule_of(sleeper).state == RUN_WAITING);
    CHECK_OK(clock_sleep(10 * MILLISECONDS));
    CHECK_EQUAL(schedule_of(sleeper).reports, 0);
    CHECK_EQUAL(schedule_of(sleeper).switches, 0);
    start_spinner(0, LOW);
    CHECK_EQUAL(schedule_of(sleeper).state, RUN_BLOCKED);
}

static void go_deaf(uintptr_t unused)
{
    progress();
    ring0_run(ring0_sleep_masked);
}

SCENE(a_deaf_vpe_loses_its_pe_only_once_another_wants_it)
{
    Actor *villain = actor_start(0, MIDDLE, go_deaf, 0);

    villain->may_die = true;
    AWAIT(progress_of(villain) == 1);
    CHECK_OK(clock_sleep(200 * MILLISECONDS));
    CHECK(schedule_of(villain).state != RUN_ENDED);
    start_spinner(0, HIGH);
    if (stage.banks) {
        CHECK_EQUAL(schedule_of(villain).state, RUN_BLOCKED);
        return;
    }
    CHECK_OK(vpe_wait(&villain->vpe));
    CHECK_EQUAL(villain->vpe.info.exit.cause, EXIT_CAUSE_STUCK);
}

SCENE(a_preempted_vpe_goes_on_on_a_free_pe)
{
    Actor *actor = start_spinner(ANYWHERE, LOW);
    unsigned home = schedule_of(actor).pe;
    Actor *hog = start_spinner(home - stage.first_pe, HIGH);

    AWAIT(run_side_by_side(actor, hog));
    await_progress(actor, 2);
    CHECK_EQUAL(schedule_of(actor).migrations, 1);
    CHECK_EQUAL(schedule_of(actor).is_pinned, false);
}

SCENE(a_pinned_vpe_waits_though_another_pe_is_free)
{
    Actor *actor = start_spinner(1, LOW);
    Actor *hog = start_spinner(1, HIGH);
    ScheduleInfo info;

    await_progress(hog, 200);
    info = schedule_of(actor);
    CHECK_EQUAL(info.is_pinned, true);
    CHECK_EQUAL(info.state, RUN_READY);
    CHECK_EQUAL(info.pe, stage.first_pe + 1);
    CHECK_EQUAL(info.migrations, 0);
}

static void spin_until_the_cut(uintptr_t then_sleeps)
{
    while (!is_cut()) {
        progress();
    }
    if (then_sleeps) {
        napper(FOR_EVER);
    }
}

static void check_stealing(bool by_sleeper)
{
    Actor *leaver = actor_start(1, HIGH, spin_until_the_cut, by_sleeper);
    Actor *first;
    Actor *second;

    await_progress(leaver, 2);
    first = start_spinner(ANYWHERE, MIDDLE);
    second = start_spinner(ANYWHERE, MIDDLE);
    CHECK(!run_side_by_side(first, second));
    call_cut();
    AWAIT(run_side_by_side(first, second));
}

SCENE(a_pe_whose_vpe_is_idle_steals_one_that_is_ready)
{
    check_stealing(true);
}

SCENE(a_pe_whose_vpe_has_ended_steals_one_that_is_ready)
{
    check_stealing(false);
}

SCENE(the_two_highest_of_three_get_the_two_pes)
{
    Actor *low = start_spinner(ANYWHERE, LOW);
    Actor *high = start_spinner(ANYWHERE, HIGH);
    Actor *middle = start_spinner(ANYWHERE, MIDDLE);

    AWAIT(run_side_by_side(high, middle));
    CHECK_EQUAL(schedule_of(low).state, RUN_READY);
    actor_set_priority(low, HIGH);
    AWAIT(run_side_by_side(high, low));
    CHECK_EQUAL(schedule_of(middle).state, RUN_READY);
}

SCENE(two_that_talk_on_one_pe_spread_out_when_another_is_free)
{
    Traffic traffic = traffic_create(1, 8, 1);
    Actor *hog = start_spinner(1, HIGH);
    Actor *server = actor_start(ANYWHERE, LOW, receiver, (uintptr_t)&traffic);
    Actor *client = actor_start(ANYWHERE, LOW, caller, (uintptr_t)&traffic);
    uint64_t forwards;

    await_progress(client, 10);
    CHECK(schedule_of(client).forwards >= 10);
    actor_destroy(hog);
    AWAIT(schedule_of(server).pe != schedule_of(client).pe);

    /* Each channel has to learn of the move once. */
    await_progress(client, 10);
    forwards = schedule_of(client).forwards + schedule_of(server).forwards;
    await_progress(client, 20);
    CHECK_EQUAL(schedule_of(client).forwards + schedule_of(server).forwards,
                forwards);
    check_delivery(server, client, 1);
}

static void push_about(const Actor *actor)
{
    for (unsigned move = 0; move < MOVES; move++) {
        await_progress(actor, 2);
        push_off(actor);
    }
    await_progress(actor, 2);
}

static void hold_everything(uintptr_t unused)
{
    pattern_fill(arena, ARENA_SIZE, 1);
    for (;;) {
        core_hold_spinning(50000);
        core_hold_sleeping(1 + random_below(100 * MICROSECONDS));
        pattern_check(arena, ARENA_SIZE, 1);
        progress();
    }
}

SCENE(registers_and_memory_move_with_a_vpe)
{
    push_about(actor_start(ANYWHERE, MIDDLE, hold_everything, 0));
}

SCENE(messages_and_replies_follow_vpes_that_move)
{
    Traffic traffic = traffic_create(2, 2 * PAGE, 2);
    Actor *server = actor_start(ANYWHERE, LOW, receiver, (uintptr_t)&traffic);
    Actor *client = actor_start(ANYWHERE, LOW, caller, (uintptr_t)&traffic);

    push_about(server);
    push_about(client);
    check_delivery(server, client, 1);
}

SCENE(accesses_follow_a_vpe_that_moves)
{
    Actor *target = start_spinner(ANYWHERE, MIDDLE);
    Access access = { target->vpe.memory, 0, 8 * PAGE };
    Actor *client;

    scene_share(access.memory.selector);
    client = actor_start(ANYWHERE, MIDDLE, accessor, (uintptr_t)&access);
    push_about(target);
    await_progress(client, 2);
    call_cut();
    actor_finish(client);
}

SCENE(a_vpe_is_destroyed_while_it_moves)
{
    /* Between them, these two chase it from one PE to the other. */
    Actor *first = actor_start(0, HIGH, napper, 70 * MICROSECONDS);
    Actor *second = actor_start(1, HIGH, napper, 110 * MICROSECONDS);

    for (unsigned round = 0; round < MOVES; round++) {
        Actor *victim = actor_start(ANYWHERE, HIGH - 1, spinner, 0);

        AWAIT(schedule_of(victim).migrations >= 2);
        CHECK_OK(clock_sleep(1 + random_below(100 * MICROSECONDS)));
        actor_destroy(victim);
        await_progress(first, 1);
        await_progress(second, 1);
    }
}

static void count_turns(uintptr_t unused)
{
    PerfCounters counters;

    for (uint64_t rounds = 1; !is_cut(); rounds++) {
        counters_start();
        __asm__ volatile("mov $500000, %%ecx; 1: dec %%ecx; jnz 1b"
                         :
                         :
                         : "rcx", "cc");
        counters_stop();
        CHECK_OK(counters_read(&counters));
        CHECK_EQUAL(counters.instructions, rounds * 1000001);
        progress();
    }
}

SCENE(performance_counters_migrate_with_their_vpe)
{
    Actor *actor = actor_start(ANYWHERE, MIDDLE, count_turns, 0);

    for (unsigned i = 0; i < MOVES; i++) {
        await_progress(actor, 2);
        push_off(actor);
    }
    call_cut();
    CHECK(actor_finish(actor).migrations >= MOVES);
}
