/*
 * The scheduler's choices, on one core and in a group of several
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "contenders.h"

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
        CASE(a_full_swap_refuses_one_more_vpe),
        CASE(a_shared_quota_leaves_a_place_in_the_swap),
        CASE(a_waiting_vpe_keeps_its_place_whatever_is_done_to_it),
        CASE(a_priority_is_lent_only_while_the_lender_waits),
        CASE(the_time_that_a_vpe_takes_to_vacate_is_its_own),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
