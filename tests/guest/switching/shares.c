/*
 * How much of a PE each VPE gets
 *
 * These need the default settings and `--seed 0`, where the clock counts
 * instructions. The stage has two PEs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/switching/traffic.h"

#define DEFAULT_OF(name, value, lowest, highest, meaning) \
    DEFAULT_##name = (value),
enum {
    KERNEL_SETTINGS(DEFAULT_OF)
};

#define ROUNDS 10

SCENE(equals_get_equal_shares_however_often_they_are_preempted)
{
    Actor *actors[3];
    uint64_t before[LENGTH_OF(actors)];
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;

    for (unsigned i = 0; i < LENGTH_OF(actors); i++) {
        actors[i] = start_spinner(0, MIDDLE);
    }
    await_progress(actor_start(0, HIGH, napper, DEFAULT_slice / 3), 2);
    for (unsigned i = 0; i < LENGTH_OF(actors); i++) {
        before[i] = progress_of(actors[i]);
    }
    CHECK_OK(clock_sleep(ROUNDS * LENGTH_OF(actors) * DEFAULT_slice));
    for (unsigned i = 0; i < LENGTH_OF(actors); i++) {
        uint64_t share = progress_of(actors[i]) - before[i];

        least = min_u64(least, share);
        most = max_u64(most, share);
    }
    /* The count may begin and end anywhere in a round. */
    CHECK(least > 0 && (most - least) * ROUNDS <= 2 * most);
}

static uint64_t switches_in_sleeps(uint64_t duration)
{
    uint64_t before = own_schedule().switches;

    for (unsigned round = 0; round < ROUNDS; round++) {
        CHECK_OK(clock_sleep(duration));
    }
    return own_schedule().switches - before;
}

static void sleep_around_the_delay(uintptr_t unused)
{
    (void)switches_in_sleeps(1); /* takes the page faults */
    CHECK_EQUAL(switches_in_sleeps(DEFAULT_idle_delay * 9 / 10), 0);
    CHECK_EQUAL(switches_in_sleeps(DEFAULT_idle_delay * 2), ROUNDS);
}

SCENE(a_sleeper_keeps_its_pe_for_the_idle_delay)
{
    start_spinner(0, LOW);
    actor_finish(actor_start(0, HIGH, sleep_around_the_delay, 0));
}

static void serve_and_sleep(uintptr_t unused)
{
    Selector service = new_selector();
    ReceiveGate gate;

    CHECK_OK(receive_gate_create(&gate, 1, sizeof(ServiceRequest)));
    CHECK_OK(receive_gate_activate(&gate));
    CHECK_OK(SYSCALL(create_service, .destination = service));
    CHECK_OK(SYSCALL(serve, .service = service, .endpoint = gate.endpoint));
    (void)switches_in_sleeps(DEFAULT_idle_delay * 2); /* the next turn */
    CHECK(switches_in_sleeps(DEFAULT_idle_delay * 9 / 10) >= ROUNDS);
}

SCENE(a_server_is_idle_at_once)
{
    start_spinner(0, LOW);
    actor_finish(actor_start(0, HIGH, serve_and_sleep, 0));
}

static void yield_alone(uintptr_t unused)
{
    uint64_t before;

    yield();
    before = own_schedule().switches;
    for (unsigned round = 0; round < ROUNDS; round++) {
        yield();
    }
    CHECK_EQUAL(own_schedule().switches, before);
}

SCENE(a_yield_gives_nothing_to_a_lower_priority)
{
    start_spinner(0, LOW);
    actor_finish(actor_start(0, MIDDLE, yield_alone, 0));
}

static void check_direct_calls(const Pair *pair)
{
    ScheduleInfo client = schedule_of(pair->client);
    ScheduleInfo server = schedule_of(pair->server);
    uint64_t calls = progress_of(pair->client);
    uint64_t forwards;

    AWAIT(schedule_of(pair->client).switches >= client.switches + 3);
    calls = progress_of(pair->client) - calls;
    forwards = schedule_of(pair->client).forwards - client.forwards +
               schedule_of(pair->server).forwards - server.forwards;
    if (calls < 100 * (forwards + 1)) {
        test_fail(__FILE__, __LINE__, "%lu forwards in %lu calls", forwards,
                  calls);
    }
}

SCENE(members_run_together_so_that_their_messages_go_direct)
{
    Pair pairs[] = { start_gang(), start_gang() };

    check_direct_calls(&pairs[0]);
    check_direct_calls(&pairs[1]);
    start_spinner(0, MIDDLE);
    check_direct_calls(&pairs[0]);
}
