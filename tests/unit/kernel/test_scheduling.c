/*
 * The scheduler's choices, on one core and in a group of several
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "calls.h"
#include "kernel/pe.h"
#include "kernel/settings.h"
#include "kernel/vpe.h"

/* PE 8 is a group of its own, and the others but init's form one of six. */
#define LONE CORES
#define GROUP 2
#define GROUP_SIZE (CORES - 2)

#define LOW 4
#define MIDDLE 10
#define HIGH 20

typedef struct Child {
    Selector selector;
    uint32_t id;
} Child;

static Selector next_selector;

static int set_up(void **state)
{
    machine_boot_board(&(Board){ .swap = SWAP_SIZE });
    next_selector = SEL;
    return 0;
}

static Child create_of_kind(PeKind kind, uint64_t group, uint64_t pe,
                            unsigned priority)
{
    Child child = { .selector = next_selector };

    next_selector += 2;
    assert_ok(CALL(init, CREATE_VPE, CreateVpe, child.selector,
                   child.selector + 1, SEL_QUOTA, 1U << kind, group, pe));
    child.id = reply.vpe.id;
    assert_ok(CALL(init, SET_PRIORITY, SetPriority, child.selector, priority));
    return child;
}

static Child create(uint64_t group, uint64_t pe, unsigned priority)
{
    return create_of_kind(PE_SPM, group, pe, priority);
}

static Child start(Child child)
{
    assert_ok(CALL(init, START_VPE, StartVpe, child.selector, 0));
    return child;
}

static Child start_alone(unsigned priority)
{
    return start(create(LONE, PE_ANY, priority));
}

static Core *core_of(Child child)
{
    return rig_find(vpe_find(child.id)->element);
}

static bool runs(Child child)
{
    return !vpe_is_suspended(vpe_find(child.id));
}

static ScheduleInfo inspect(Child child)
{
    assert_ok(CALL(init, INSPECT_SCHEDULE, InspectSchedule, child.selector));
    return reply.schedule;
}

static void pass(uint64_t time)
{
    uint64_t end = rig.now + time;

    machine_settle();
    while (rig_next_alarm() <= end) {
        assert_true(rig_tick());
        machine_settle();
    }
    rig.now = end;
}

static void pass_slice(void)
{
    pass(32 * settings.slice);
}

static void fall_asleep(Child child, uint64_t timeout)
{
    core_of(child)->registers[DTU_SET_PROGRAM] =
        (DtuRegisters){ .timeout = timeout };
    assert_status(rig_run(core_of(child), DTU_SET_PROGRAM, DTU_SLEEP, 0),
                  ERR_BUSY);
}

static void join(Child child, Child member)
{
    assert_ok(CALL(init, JOIN_GANG, JoinGang, child.selector, member.selector));
}

static void equals_take_turns_and_the_lower_wait(void **state)
{
    Child low = start_alone(LOW);
    Child equals[] = { start_alone(MIDDLE), start_alone(MIDDLE),
                       start_alone(MIDDLE) };

    for (unsigned i = 0; i < 7; i++) {
        assert_true(runs(equals[i % LENGTH_OF(equals)]));
        pass_slice();
    }
    assert_int_equal(inspect(low).state, RUN_READY);
    assert_int_equal(inspect(low).switches, 1);
}

static void a_timer_brings_the_highest_priority_back_at_once(void **state)
{
    Child low = start_alone(LOW);
    Child sleepers[] = { create(LONE, PE_ANY, HIGH), create(LONE, PE_ANY, HIGH),
                         create(LONE, PE_ANY, HIGH),
                         create(LONE, PE_ANY, HIGH) };
    const unsigned order[] = { 2, 0, 3, 1 };
    const uint64_t step = 1000 * settings.idle_delay;

    for (unsigned i = 0; i < LENGTH_OF(order); i++) {
        fall_asleep(start(sleepers[order[i]]), (order[i] + 1) * step - rig.now);
        pass(settings.idle_delay);
    }
    for (unsigned i = 0; i < LENGTH_OF(order); i++) {
        pass((i + 1) * step - 1 - rig.now);
        assert_true(runs(low));
        pass(1);
        assert_true(runs(sleepers[i]));
        assert_status(core_of(sleepers[i])->registers[0].status, ERR_TIMED_OUT);
        assert_ok(CALL(init, KILL_VPE, KillVpe, sleepers[i].selector, 9));
    }
}

static void a_sleeper_keeps_its_core_for_the_idle_delay(void **state)
{
    Child sleeper = start_alone(MIDDLE);
    Child other = start_alone(LOW);

    fall_asleep(sleeper, 0);
    pass(settings.idle_delay - 1);
    assert_int_equal(inspect(sleeper).state, RUN_WAITING);
    pass(1);
    assert_int_equal(inspect(sleeper).state, RUN_BLOCKED);
    assert_true(runs(other));

    /* Nobody wants the core now, so the kernel hears no more of it. */
    pass_slice();
    assert_int_equal(rig_next_alarm(), DTU_NEVER);
}

static void an_interrupt_wakes_a_suspended_sleeper(void **state)
{
    Child sleeper = start_alone(MIDDLE);
    Child other = start_alone(LOW);

    fall_asleep(sleeper, 0);
    pass(settings.idle_delay);
    assert_true(runs(other));
    assert_ok(CALL(init, INTERRUPT_VPE, InterruptVpe, sleeper.selector));
    assert_true(runs(sleeper));
    assert_true(core_of(sleeper)->interrupted);
}

static void a_preempted_vpe_keeps_only_the_rest_of_its_slice(void **state)
{
    Child first = start_alone(MIDDLE);
    Child second = start_alone(MIDDLE);

    for (unsigned i = 0; i < 4; i++) {
        assert_true(runs(first));
        pass(8 * settings.slice);
        assert_ok(CALL(init, KILL_VPE, KillVpe, start_alone(HIGH).selector, 9));
    }
    assert_true(runs(second));
}

static void yield_gives_way_to_equals_only(void **state)
{
    Child first = start_alone(MIDDLE);
    Child second;

    start_alone(LOW);
    assert_ok(CALL(core_of(first), YIELD, Yield, ));
    assert_int_equal(inspect(first).switches, 0);
    second = start_alone(MIDDLE);
    POST(core_of(first), YIELD, Yield, );
    machine_settle();
    assert_true(runs(second));
}

static void no_vpe_gives_more_priority_than_it_has(void **state)
{
    Core *core = core_of(start_alone(MIDDLE));

    assert_ok(CALL(core, CREATE_VPE, CreateVpe, SEL, SEL + 1, SEL_QUOTA,
                   1U << PE_SPM, PE_ANY, PE_ANY));
    assert_ok(CALL(core, INSPECT_SCHEDULE, InspectSchedule, SEL));
    assert_int_equal(reply.schedule.priority, MIDDLE);
    assert_refused(CALL(core, SET_PRIORITY, SetPriority, SEL, MIDDLE + 1),
                   ERR_PRIORITY_TOO_HIGH, 2);
    assert_refused(CALL(init, SET_PRIORITY, SetPriority, SEL_VPE, PRIORITIES),
                   ERR_BAD_ARGUMENT, 2);
    assert_ok(CALL(core, SET_PRIORITY, SetPriority, SEL_VPE, LOW));
    assert_status(CALL(core, SET_PRIORITY, SetPriority, SEL_VPE, MIDDLE),
                  ERR_PRIORITY_TOO_HIGH);
}

static void an_idle_core_steals_work_that_is_not_pinned(void **state)
{
    Child busy[GROUP_SIZE];
    Child pinned;
    Child free;

    for (unsigned i = 0; i < GROUP_SIZE; i++) {
        busy[i] = start(create(GROUP, PE_ANY, MIDDLE));
    }
    pinned = start(create(GROUP, 2, MIDDLE));
    free = start(create(GROUP, PE_ANY, LOW));
    fall_asleep(busy[3], 0);
    pass(settings.idle_delay);
    assert_true(runs(free) && !runs(pinned));
    assert_int_equal(inspect(free).pe, 5);

    /* Its own core goes to the pinned one, and it takes that of the lowest. */
    pass_slice();
    assert_true(runs(pinned) && runs(busy[0]) && !runs(free));
    assert_int_equal(inspect(busy[0]).migrations, 1);
}

static void a_vpe_that_keeps_its_core_is_ended(void **state)
{
    Child stubborn = start_alone(LOW);
    Child other;

    core_of(stubborn)->is_stubborn = true;
    other = start_alone(MIDDLE);
    pass(DTU_PATIENCE_QUANTA * DTU_QUANTUM_NS - 1);
    assert_true(runs(stubborn));
    pass(1);
    assert_true(runs(other));
    assert_ok(CALL(init, INSPECT_VPE, InspectVpe, stubborn.selector));
    assert_int_equal(reply.vpe.exit.cause, EXIT_CAUSE_STUCK);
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

static void a_full_swap_refuses_one_more_vpe(void **state)
{
    Child last;

    for (unsigned i = 0; i < SWAP_PLACES; i++) {
        last = create(LONE, PE_ANY, LOW);
    }
    assert_status(CALL(init, CREATE_VPE, CreateVpe, next_selector,
                       next_selector + 1, SEL_QUOTA, 1U << PE_SPM, LONE,
                       PE_ANY),
                  ERR_NO_FREE_PE);
    assert_ok(revoke_one(init, last.selector));
    assert_true(runs(start_alone(LOW)));
}

static void a_shared_quota_leaves_a_place_in_the_swap(void **state)
{
    Selector quota = next_selector++;

    assert_ok(CALL(init, SHARE_QUOTA, ShareQuota, quota, SEL_QUOTA, 0,
                   UINT64_MAX, UINT64_MAX, 0));
    for (unsigned i = 1; i <= SWAP_PLACES; i++, next_selector += 2) {
        assert_status(CALL(init, CREATE_VPE, CreateVpe, next_selector,
                           next_selector + 1, quota, 1U << PE_SPM, LONE,
                           PE_ANY),
                      i < SWAP_PLACES ? ERR_NONE : ERR_NO_FREE_PE);
    }
    (void)create(LONE, PE_ANY, LOW);
}

static void begin_write(Core *core, DtuSet set, uint64_t timeout)
{
    core->registers[set] = (DtuRegisters){ .data_address = INBOX,
                                           .data_size = 1,
                                           .offset = OUTBOX,
                                           .timeout = timeout };
    (void)rig_ring(core, set, DTU_WRITE, EP_FIRST_FREE);
    machine_settle();
}

static void open_memory(Selector accessor, Child target)
{
    assert_ok(CALL(init, ACTIVATE, Activate, accessor, EP_FIRST_FREE,
                   target.selector + 1, 0, INBOX, RIGHT_WRITE));
}

static void a_waiting_vpe_keeps_its_place_whatever_is_done_to_it(void **state)
{
    Child equals[5];

    for (unsigned i = 0; i < LENGTH_OF(equals); i++) {
        equals[i] = start_alone(MIDDLE);
    }
    for (unsigned i = 0; i < 2 * LENGTH_OF(equals); i++) {
        Child later = equals[(i + 2 + i / 2 % 2) % LENGTH_OF(equals)];

        assert_true(runs(equals[i % LENGTH_OF(equals)]));
        if (i % 2 == 0) {
            open_memory(SEL_VPE, later);
            begin_write(init, DTU_SET_PROGRAM, 0);
        } else {
            assert_ok(
                CALL(init, SET_PRIORITY, SetPriority, later.selector, LOW));
            assert_ok(
                CALL(init, SET_PRIORITY, SetPriority, later.selector, MIDDLE));
        }
        pass_slice();
    }
}

/* Its VMA never answers. */
static Child create_on_paged_core(unsigned priority)
{
    return create_of_kind(PE_PAGED, FIRST_PAGED, PE_ANY, priority);
}

static void a_priority_is_lent_only_while_the_lender_waits(void **state)
{
    const uint64_t patience = 10 * settings.slice;
    Child other = create_on_paged_core(MIDDLE);
    Child target = create_on_paged_core(LOW);
    Child humble = start_alone(LOW + 1);

    open_memory(humble.selector, target);
    open_memory(SEL_VPE, target);
    begin_write(core_of(humble), DTU_SET_PROGRAM, 0);
    assert_true(runs(other));

    begin_write(init, DTU_SET_PROGRAM, patience);
    assert_true(runs(target));
    pass(patience);
    assert_status(init->registers[DTU_SET_PROGRAM].status, ERR_TIMED_OUT);
    assert_int_equal(vpe_find(target.id)->turn.priority, LOW + 1);
    assert_true(runs(other));

    assert_ok(revoke_one(init, target.selector + 1));
    assert_int_equal(vpe_find(target.id)->turn.priority, LOW);
}

static void the_time_that_a_vpe_takes_to_vacate_is_its_own(void **state)
{
    Child slow = start_alone(MIDDLE);
    Child other = start_alone(MIDDLE);
    Core *core = core_of(slow);
    Child urgent;

    core->is_stubborn = true;
    urgent = start_alone(HIGH);
    pass_slice();
    core->is_stubborn = false;
    machine_settle();
    assert_ok(CALL(init, KILL_VPE, KillVpe, urgent.selector, 9));
    assert_true(runs(other));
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

#define CASE(name) cmocka_unit_test_setup(name, set_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(equals_take_turns_and_the_lower_wait),
        CASE(a_timer_brings_the_highest_priority_back_at_once),
        CASE(a_sleeper_keeps_its_core_for_the_idle_delay),
        CASE(an_interrupt_wakes_a_suspended_sleeper),
        CASE(a_preempted_vpe_keeps_only_the_rest_of_its_slice),
        CASE(yield_gives_way_to_equals_only),
        CASE(no_vpe_gives_more_priority_than_it_has),
        CASE(an_idle_core_steals_work_that_is_not_pinned),
        CASE(a_vpe_that_keeps_its_core_is_ended),
        CASE(gangs_run_together_and_leave_a_loner_its_turn),
        CASE(a_gang_needs_a_pe_for_each_member),
        CASE(gangs_spread_their_first_members_too),
        CASE(a_full_swap_refuses_one_more_vpe),
        CASE(a_shared_quota_leaves_a_place_in_the_swap),
        CASE(a_waiting_vpe_keeps_its_place_whatever_is_done_to_it),
        CASE(a_priority_is_lent_only_while_the_lender_waits),
        CASE(the_time_that_a_vpe_takes_to_vacate_is_its_own),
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
