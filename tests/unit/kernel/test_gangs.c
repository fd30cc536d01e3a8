/*
 * Gangs: when their members get their PEs, and when they make way
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "contenders.h"

static void join(Child child, Child member)
{
    assert_ok(CALL(init, JOIN_GANG, JoinGang, child.selector, member.selector));
}

static void gangs_run_together_and_leave_a_loner_its_turn(void **state)
{
    Child gangs[2][2];
    unsigned turns[3] = { 0 };
    Child loner = create(GROUP, 3, MIDDLE);

    for (unsigned i = 0; i < 2; i++) {
        gangs[i][0] = create(GROUP, 2, MIDDLE);
        gangs[i][1] = create(GROUP, 3, MIDDLE);
        join(gangs[i][1], gangs[i][0]);
        start(gangs[i][0]);
        start(gangs[i][1]);
    }
    for (unsigned i = 0; i < 6; i++) {
        pass_slice();
        assert_int_equal(runs(gangs[0][0]), runs(gangs[0][1]));
        assert_int_equal(runs(gangs[1][0]), runs(gangs[1][1]));
        assert_int_not_equal(runs(gangs[0][0]), runs(gangs[1][0]));
    }
    start(loner);
    for (unsigned i = 0; i < 24; i++) {
        pass_slice();
        turns[0] += runs(gangs[0][0]) && runs(gangs[0][1]);
        turns[1] += runs(gangs[1][0]) && runs(gangs[1][1]);
        turns[2] += runs(loner);
    }
    assert_true(turns[0] >= 4 && turns[1] >= 4 && turns[2] >= 4);
}

static void a_gang_needs_a_pe_for_each_member(void **state)
{
    Child first = create(GROUP, PE_ANY, LOW);
    Child second = create(GROUP, PE_ANY, LOW);

    assert_refused(
        CALL(init, JOIN_GANG, JoinGang, first.selector, first.selector),
        ERR_BAD_ARGUMENT, 2);
    join(second, first);

    Child beside = create(GROUP, inspect(first).pe, LOW);
    assert_refused(
        CALL(init, JOIN_GANG, JoinGang, first.selector, beside.selector),
        ERR_ALREADY_IN_GANG, 1);
    assert_refused(
        CALL(init, JOIN_GANG, JoinGang, beside.selector, second.selector),
        ERR_GANG_TOO_LARGE, 2);
    assert_int_equal(inspect(second).gang, first.id);
    assert_ok(CALL(init, KILL_VPE, KillVpe, first.selector, 9));
    assert_int_equal(inspect(second).gang, 0);
}

static void gangs_spread_their_first_members_too(void **state)
{
    for (unsigned i = 0; i < 2 * GROUP_SIZE; i++) {
        Child first = create(GROUP, PE_ANY, LOW);
        Child second = create(LONE, PE_ANY, LOW);

        join(second, first);
        assert_int_equal(vpe_find(first.id)->turn.home->pinned_count,
                         i / GROUP_SIZE + 1);
    }
}

/* One member is preempted all the time, and each return summons the other. */
static void a_restless_gang_leaves_a_loner_its_share(void **state)
{
    Child restless = create(GROUP, 2, MIDDLE);
    Child mate = create(GROUP, 3, MIDDLE);
    Child loner = start(create(GROUP, 3, MIDDLE));
    Child urgent = start(create(GROUP, 2, LOW));
    unsigned turns = 0;

    join(mate, restless);
    start(restless);
    start(mate);
    for (unsigned i = 0; i < 100; i++) {
        assert_ok(CALL(init, SET_PRIORITY, SetPriority, urgent.selector, HIGH));
        assert_ok(CALL(init, SET_PRIORITY, SetPriority, urgent.selector, LOW));
        turns += runs(loner);
        pass(4 * settings.slice);
    }
    assert_in_range(turns, 20, 50);
}

static void an_idle_gang_gives_up_no_pe_but_its_own(void **state)
{
    Child member = start(create(GROUP, 2, MIDDLE));
    Child moving = start(create(GROUP, PE_ANY, MIDDLE));
    Child bystanders[GROUP_SIZE - 2];

    for (unsigned i = 0; i < LENGTH_OF(bystanders); i++) {
        bystanders[i] = start(create(GROUP, PE_ANY, HIGH));
    }
    create(GROUP, inspect(moving).pe, LOW);
    start(create(GROUP, PE_ANY, LOW));
    core_of(moving)->is_stubborn = true;
    fall_asleep(moving, 0);
    join(moving, member);
    start(create(GROUP, PE_ANY, LOW));
    start(create(GROUP, PE_ANY, LOW));
    fall_asleep(member, 0);
    pass(settings.idle_delay);
    assert_false(runs(member));
    for (unsigned i = 0; i < LENGTH_OF(bystanders); i++) {
        assert_int_equal(inspect(bystanders[i]).switches, 0);
    }
}

/* A gang whose first member sleeps on a PE that a rival wants */
typedef struct Standoff {
    Child members[3];
    Child rival;
} Standoff;

static Standoff stand_off(void)
{
    Standoff scene;

    for (unsigned i = 0; i < LENGTH_OF(scene.members); i++) {
        scene.members[i] = start(create(GROUP, 2 + i, MIDDLE));
    }
    join(scene.members[1], scene.members[0]);
    join(scene.members[2], scene.members[0]);
    scene.rival = start(create(GROUP, 2, LOW));
    for (unsigned i = 0; i < 2; i++) {
        fall_asleep(scene.members[i], 0);
        pass(2 * settings.idle_delay);
    }
    assert_false(runs(scene.rival));
    return scene;
}

static void a_gang_makes_way_once_its_last_member_is_idle(void **state)
{
    Standoff scene = stand_off();

    fall_asleep(scene.members[2], 0);
    pass(settings.idle_delay);
    assert_true(runs(scene.rival));
}

static void a_gang_makes_way_once_its_busy_member_has_ended(void **state)
{
    Standoff scene = stand_off();

    assert_ok(CALL(init, KILL_VPE, KillVpe, scene.members[2].selector, 9));
    assert_true(runs(scene.rival));
}

static void a_gang_makes_way_once_its_last_member_leaves_asleep(void **state)
{
    Standoff scene = stand_off();
    Child urgent = create(GROUP, inspect(scene.members[2]).pe, HIGH);

    fall_asleep(scene.members[2], 0);
    start(urgent);
    assert_true(runs(scene.rival));
}

/* The worker's slice ends while nobody waits, and before the sleeper's. */
static void a_gang_makes_way_for_a_later_rival_too(void **state)
{
    Child sleeper = start(create(GROUP, 2, MIDDLE));
    Child worker = start(create(GROUP, 3, MIDDLE));
    Child rival;

    join(worker, sleeper);
    fall_asleep(sleeper, 0);
    for (unsigned pe = 3; pe >= 2; pe--) {
        rival = start(create(GROUP, pe, LOW));
        pass(settings.idle_delay);
        assert_ok(CALL(init, KILL_VPE, KillVpe, rival.selector, 9));
        pass(20 * settings.slice);
    }
    rival = start(create(GROUP, 2, LOW));
    pass(settings.idle_delay);
    fall_asleep(worker, 0);
    pass(settings.idle_delay);
    assert_true(runs(rival));
}

/* Each has a member that never starts, on the PE of the next one's worker. */
static void gangs_that_overlap_in_a_ring_keep_to_their_slices(void **state)
{
    Child workers[3];

    for (unsigned i = 0; i < LENGTH_OF(workers); i++) {
        workers[i] = create(GROUP, 2 + i, MIDDLE);
        join(create(GROUP, 2 + (i + 1) % 3, MIDDLE), workers[i]);
    }
    for (unsigned i = 0; i < LENGTH_OF(workers); i++) {
        start(workers[i]);
    }
    for (unsigned i = 0; i < 10; i++) {
        pass_slice();
    }
    for (unsigned i = 0; i < LENGTH_OF(workers); i++) {
        assert_in_range(inspect(workers[i]).switches, 1, 20);
    }
}

static void a_gang_that_nobody_waits_for_is_left_alone(void **state)
{
    Standoff scene = stand_off();

    assert_ok(CALL(init, KILL_VPE, KillVpe, scene.rival.selector, 9));
    pass_slice();
    assert_int_equal(rig_next_alarm(), DTU_NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(gangs_run_together_and_leave_a_loner_its_turn),
        CASE(a_gang_needs_a_pe_for_each_member),
        CASE(gangs_spread_their_first_members_too),
        CASE(a_restless_gang_leaves_a_loner_its_share),
        CASE(an_idle_gang_gives_up_no_pe_but_its_own),
        CASE(a_gang_makes_way_once_its_last_member_is_idle),
        CASE(a_gang_makes_way_once_its_busy_member_has_ended),
        CASE(a_gang_makes_way_once_its_last_member_leaves_asleep),
        CASE(a_gang_makes_way_for_a_later_rival_too),
        CASE(gangs_that_overlap_in_a_ring_keep_to_their_slices),
        CASE(a_gang_that_nobody_waits_for_is_left_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
