/*
 * Semaphores: the same cases in the kernel and in the unit, and who gets a slot
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "calls.h"
#include "kernel/vpe.h"

#define SLOTS 8
#define SEMAPHORE SEL
#define EP_SEMAPHORE EP_FIRST_FREE
#define LABEL 0x5e3a
#define WAITERS 3
#define FIRST_WAITER (SEL + 2)
#define PUSHER (FIRST_WAITER + 2 * WAITERS)
#define MANY (PUSHER + 2 * WAITERS)

static bool has_unit;
static uint32_t waiters[WAITERS];

static int boot(unsigned slots)
{
    has_unit = slots > 0;
    machine_boot_board(&(Board){ .swap = SWAP_SIZE, .semaphores = slots });
    return 0;
}

static int in_kernel(void **state)
{
    return boot(0);
}

static int in_unit(void **state)
{
    return boot(SLOTS);
}

/* Its PE or its context */
static Core *place_of(unsigned waiter)
{
    return rig_find(vpe_find(waiters[waiter])->element);
}

static void connect(Core *core)
{
    assert_status(CALL(core, ACTIVATE, Activate, SEL_VPE, EP_SEMAPHORE,
                       SEMAPHORE, 0, 0, 0),
                  has_unit ? ERR_NONE : ERR_SEMAPHORE_ELSEWHERE);
}

static void create(uint32_t value, uint32_t maximum)
{
    assert_ok(CALL(init, CREATE_SEMAPHORE, CreateSemaphore, SEMAPHORE, value,
                   maximum));
    assert_int_equal(reply.flag, has_unit);
    connect(init);
}

static Core *add_waiter(unsigned waiter, unsigned rights)
{
    Selector vpe = FIRST_WAITER + 2 * waiter;
    Core *core = spawn(init, vpe, SEL_QUOTA);

    waiters[waiter] = core->dtu.state.vpe;
    assert_ok(CALL(init, SET_PRIORITY, SetPriority, vpe, 1));
    assert_ok(
        CALL(init, DELEGATE, Delegate, vpe, SEMAPHORE, SEMAPHORE, 1, rights));
    connect(core);
    return core;
}

static Status up(Core *core)
{
    Status status = has_unit
                        ? rig_run(core, DTU_SET_PROGRAM, DTU_UP, EP_SEMAPHORE)
                        : CALL(core, SEMAPHORE_UP, SemaphoreUp, SEMAPHORE);

    machine_settle();
    return status;
}

static Status try_down(Core *core)
{
    return has_unit
               ? rig_ring(core, DTU_SET_PROGRAM, DTU_DOWN | DTU_NO_WAIT,
                          EP_SEMAPHORE)
               : CALL(core, SEMAPHORE_DOWN, SemaphoreDown, SEMAPHORE, false, 0);
}

static void begin_waiting(Core *core, uint64_t timeout)
{
    DtuRegisters *registers = &core->registers[DTU_SET_PROGRAM];

    if (!has_unit) {
        assert_ok(
            CALL(core, SEMAPHORE_DOWN, SemaphoreDown, SEMAPHORE, true, LABEL));
        assert_true(reply.flag);
    }
    registers->wait_mask = 1U << EP_REPLY;
    registers->timeout = timeout;
    assert_status(rig_run(core, DTU_SET_PROGRAM,
                          has_unit ? DTU_DOWN : DTU_SLEEP, EP_SEMAPHORE),
                  ERR_BUSY);
    registers->timeout = 0;
}

/* How its wait has ended, or ERR_BUSY. It withdraws as the library does. */
static Status outcome(unsigned waiter)
{
    Core *core = place_of(waiter);
    DtuRegisters *registers = &core->registers[DTU_SET_PROGRAM];
    Status status = (Status)registers->status;
    const MessageHeader *header;

    if (has_unit || status == ERR_BUSY) {
        return status == ERR_NO_SEMAPHORE_ENDPOINT ? ERR_REVOKED : status;
    }
    if (status != ERR_NONE) {
        assert_ok(CALL(core, SEMAPHORE_WITHDRAW, SemaphoreWithdraw));
        return status;
    }
    header = rig_at(core, registers->value);
    assert_int_equal(header->label, LABEL);
    return (Status)((const Notice *)(header + 1))->status;
}

static void assert_state(uint32_t value, uint32_t waiter_count)
{
    assert_ok(CALL(init, INSPECT_SEMAPHORE, InspectSemaphore, SEMAPHORE));
    assert_int_equal(reply.semaphore.value, value);
    assert_int_equal(reply.semaphore.waiters, waiter_count);
}

static void form_line(uint64_t timeout_of_second)
{
    create(0, WAITERS);
    for (unsigned i = 0; i < WAITERS; i++) {
        begin_waiting(add_waiter(i, RIGHTS_ALL),
                      i == 1 ? timeout_of_second : 0);
    }
    assert_state(0, WAITERS);
}

/* Each up ends the wait of the next of them, and of no other. */
static void assert_line(const unsigned line[], unsigned length)
{
    for (unsigned i = 0; i < length; i++) {
        assert_state(0, length - i);
        assert_status(outcome(line[i]), ERR_BUSY);
        assert_ok(up(init));
        assert_ok(outcome(line[i]));
    }
    assert_ok(up(init));
    assert_state(1, 0);
}

static void suspend(unsigned waiter)
{
    Selector pusher = PUSHER + 2 * waiter;

    assert_ok(CALL(init, CREATE_VPE, CreateVpe, pusher, pusher + 1, SEL_QUOTA,
                   1U << PE_SPM, PE_ANY, place_of(waiter)->dtu.element));
    assert_ok(CALL(init, START_VPE, StartVpe, pusher, LAYOUT_PROGRAM));
    assert_true(place_of(waiter)->dtu.context);
}

static void a_semaphore_counts_up_to_its_maximum(void **state)
{
    create(1, 2);
    assert_ok(up(init));
    assert_status(up(init), ERR_SEMAPHORE_FULL);
    assert_state(2, 0);
    assert_ok(try_down(init));
    assert_ok(try_down(init));
    assert_status(try_down(init), ERR_WOULD_BLOCK);
    assert_state(0, 0);
}

static void the_largest_value_does_not_wrap(void **state)
{
    create(SEMAPHORE_MAX_VALUE, SEMAPHORE_MAX_VALUE);
    assert_status(up(init), ERR_SEMAPHORE_FULL);
    assert_state(SEMAPHORE_MAX_VALUE, 0);
}

static void up_and_down_each_need_their_right(void **state)
{
    create(0, 1);
    Core *giver = add_waiter(0, RIGHT_UP);
    Core *taker = add_waiter(1, RIGHT_DOWN);

    assert_status(up(taker), ERR_NO_RIGHT);
    assert_ok(up(giver));
    assert_status(try_down(giver), ERR_NO_RIGHT);
    assert_ok(try_down(taker));
}

static void waiters_wake_in_order(void **state)
{
    form_line(0);
    assert_line((unsigned[]){ 0, 1, 2 }, 3);
}

static void nobody_overtakes_a_waiter_that_has_yet_to_run(void **state)
{
    create(0, 1);
    begin_waiting(add_waiter(0, RIGHTS_ALL), 0);
    assert_ok(up(init));
    assert_status(try_down(init), ERR_WOULD_BLOCK);
}

static void suspended_waiters_keep_their_places(void **state)
{
    form_line(0);
    suspend(1);
    suspend(0);
    suspend(2);
    assert_line((unsigned[]){ 0, 1, 2 }, 3);
    for (unsigned i = 0; i < WAITERS; i++) {
        assert_int_equal(vpe_find(waiters[i])->turn.state, TURN_ON_PE);
    }
}

static void a_waiter_keeps_its_place_when_it_migrates(void **state)
{
    form_line(0);
    suspend(1);
    assert_ok(CALL(init, INTERRUPT_VPE, InterruptVpe, FIRST_WAITER + 2));
    assert_int_equal(vpe_find(waiters[1])->counts.migrations, 1);
    assert_line((unsigned[]){ 0, 1, 2 }, 3);
}

static void a_killed_waiter_takes_no_unit(void **state)
{
    form_line(0);
    suspend(2);
    assert_ok(CALL(init, KILL_VPE, KillVpe, FIRST_WAITER, 9));
    assert_ok(CALL(init, KILL_VPE, KillVpe, FIRST_WAITER + 4, 9));
    assert_line((unsigned[]){ 1 }, 1);
}

static void an_interrupted_waiter_takes_no_unit(void **state)
{
    form_line(0);
    (void)rig_ring(place_of(1), DTU_SET_HELPER, DTU_WAKE | DTU_OTHER_SET, 0);
    assert_status(outcome(1), ERR_INTERRUPTED);
    assert_line((unsigned[]){ 0, 2 }, 2);
}

static void a_waiter_that_times_out_while_suspended_takes_no_unit(void **state)
{
    form_line(DTU_QUANTUM_NS);
    suspend(1);
    while (place_of(1)->registers[DTU_SET_PROGRAM].status == ERR_BUSY) {
        assert_true(rig_tick());
        machine_settle();
    }
    assert_status(outcome(1), ERR_TIMED_OUT);
    assert_line((unsigned[]){ 0, 2 }, 2);
}

static void revoking_a_copy_ends_only_its_wait(void **state)
{
    form_line(0);
    assert_ok(post(place_of(1), DTU_SET_HELPER,
                   MAKE_CALL(REVOKE, Revoke, SEMAPHORE, 1, 0)));
    machine_settle();
    assert_status(outcome(1), ERR_REVOKED);
    assert_line((unsigned[]){ 0, 2 }, 2);
}

static void revoking_a_semaphore_ends_all_waits_and_frees_all(void **state)
{
    Resources before = in_use();

    form_line(0);
    suspend(1);
    assert_ok(revoke_one(init, SEMAPHORE));
    for (unsigned i = 0; i < WAITERS; i++) {
        assert_status(outcome(i), ERR_REVOKED);
    }
    assert_status(up(init),
                  has_unit ? ERR_NO_SEMAPHORE_ENDPOINT : ERR_EMPTY_SELECTOR);
    assert_ok(CALL(init, REVOKE, Revoke, SEL, MANY, 0));
    assert_in_use(before);
    assert_int_equal(reply.machine.semaphore_slots_used, 0);
}

static void a_semaphore_is_charged_to_the_quota(void **state)
{
    Core *child;

    assert_ok(CALL(init, DERIVE_QUOTA, DeriveQuota, MANY, SEL_QUOTA, 0,
                   VPE_FIRST_CAPS + 1, 1, 0));
    child = spawn(init, FIRST_WAITER, MANY);
    assert_refused(CALL(child, CREATE_SEMAPHORE, CreateSemaphore, SEL, 0, 0),
                   ERR_BAD_ARGUMENT, 3);
    assert_refused(CALL(child, CREATE_SEMAPHORE, CreateSemaphore, SEL, 2, 1),
                   ERR_BAD_ARGUMENT, 2);
    assert_ok(CALL(child, CREATE_SEMAPHORE, CreateSemaphore, SEL, 0, 1));
    assert_refused(
        CALL(child, CREATE_SEMAPHORE, CreateSemaphore, SEL + 1, 0, 1),
        ERR_OBJECT_QUOTA, 1);
}

/* In the kernel alone */

static void a_channel_has_one_wait_and_is_free_meanwhile(void **state)
{
    create(0, 1);
    assert_ok(CALL(init, SEMAPHORE_DOWN, SemaphoreDown, SEMAPHORE, true, 1));
    assert_refused(
        CALL(init, SEMAPHORE_DOWN, SemaphoreDown, SEMAPHORE, true, 2),
        ERR_TOO_MANY_REQUESTS, 2);
    assert_state(0, 1);
}

static void a_waiter_without_a_slot_passes_its_unit_on(void **state)
{
    create(0, 1);
    Core *core = add_waiter(0, RIGHTS_ALL);

    assert_ok(post(core, DTU_SET_HELPER,
                   MAKE_CALL(SEMAPHORE_DOWN, SemaphoreDown, SEMAPHORE, 1, 0)));
    machine_settle();
    assert_ok(post(core, DTU_SET_HELPER, MAKE_CALL(NOOP, Noop)));
    machine_settle();
    assert_state(0, 1);
    assert_ok(up(init));
    assert_state(1, 0);
}

/* In the unit alone */

static void the_kernel_hears_nothing_of_a_hand_over(void **state)
{
    form_line(0);
    assert_ok(rig_run(init, DTU_SET_PROGRAM, DTU_UP, EP_SEMAPHORE));
    assert_ok(outcome(0));
    assert_false(machine_has_work());
}

static void a_down_that_is_cut_short_says_whether_it_has_a_unit(void **state)
{
    static const DtuOpcode ends[] = { DTU_ABORT_HARD, DTU_ABORT_SOFT,
                                      DTU_WAKE };
    unsigned units_taken = 0;

    create(0, 1);
    Core *core = add_waiter(0, RIGHTS_ALL);

    /* Each way to end it, after each step, with an up before each or none */
    for (unsigned round = 0; round < LENGTH_OF(ends) * 3 * 4; round++) {
        unsigned last_step = round / 4 % 3;
        unsigned up_before = round % 4;

        rig.latency = 100;
        (void)rig_ring(core, DTU_SET_PROGRAM, DTU_DOWN, EP_SEMAPHORE);
        for (unsigned step = 0; step <= last_step; step++) {
            if (step == up_before) {
                rig.latency = 0;
                assert_ok(up(init));
                rig.latency = 100;
            }
            if (step < last_step) {
                assert_true(rig_tick());
            }
        }
        core->registers[DTU_SET_PROGRAM].timeout = DTU_QUANTUM_NS;
        (void)rig_ring(core, DTU_SET_PROGRAM, ends[round / 12], 0);
        while (outcome(0) == ERR_BUSY) {
            assert_true(rig_tick());
        }
        core->registers[DTU_SET_PROGRAM].timeout = 0;
        rig.latency = 0;

        bool has_taken = outcome(0) == ERR_NONE;

        units_taken += has_taken;
        assert_state((up_before <= last_step) - has_taken, 0);
        (void)try_down(init);
        /* This uses up a WAKE that has come too late. */
        (void)rig_ring(core, DTU_SET_PROGRAM, DTU_WAKE, 0);
        (void)rig_ring(core, DTU_SET_PROGRAM, DTU_DOWN, EP_SEMAPHORE);
    }
    assert_true(units_taken > 0);
}

static unsigned create_many(Core *core)
{
    unsigned with_slot = 0;

    for (unsigned i = 0; i < 2 * SLOTS; i++) {
        assert_ok(
            CALL(core, CREATE_SEMAPHORE, CreateSemaphore, MANY + i, 0, 2));
        with_slot += reply.flag;
    }
    return with_slot;
}

static void a_job_leaves_slots_for_others_whatever_its_quotas(void **state)
{
    assert_ok(
        CALL(init, SHARE_QUOTA, ShareQuota, SEL, SEL_QUOTA, 0, 200, 2, 0));
    Core *hog = spawn(init, FIRST_WAITER, SEL);

    assert_int_equal(create_many(hog), SLOTS / 2);
    assert_ok(CALL(hog, SHARE_QUOTA, ShareQuota, SEL, SEL_QUOTA, 0, 100, 1, 0));
    assert_int_equal(create_many(spawn(hog, FIRST_WAITER, SEL)), 0);
    assert_int_equal(create_many(init), SLOTS / 4);
}

static void a_semaphore_moves_into_a_free_slot_once_nobody_waits(void **state)
{
    create_many(init);
    has_unit = false;
    create(0, 2);
    begin_waiting(add_waiter(0, RIGHTS_ALL), 0);
    begin_waiting(add_waiter(1, RIGHTS_ALL), 0);
    assert_ok(revoke_one(init, MANY));
    assert_ok(up(init));
    assert_state(0, 1);
    assert_false(reply.semaphore.is_in_unit);
    assert_ok(up(init));
    assert_ok(outcome(1));
    assert_refused(up(init), ERR_SEMAPHORE_ELSEWHERE, 1);

    has_unit = true;
    connect(init);
    assert_ok(up(init));
    assert_state(1, 0);
}

#define ONE_WAY(name, way)                    \
    {                                         \
#name " " #way, name, way, NULL, NULL \
    }
#define BOTH_WAYS(name) ONE_WAY(name, in_kernel), ONE_WAY(name, in_unit)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(a_semaphore_counts_up_to_its_maximum),
        BOTH_WAYS(the_largest_value_does_not_wrap),
        BOTH_WAYS(up_and_down_each_need_their_right),
        BOTH_WAYS(waiters_wake_in_order),
        BOTH_WAYS(nobody_overtakes_a_waiter_that_has_yet_to_run),
        BOTH_WAYS(suspended_waiters_keep_their_places),
        BOTH_WAYS(a_waiter_keeps_its_place_when_it_migrates),
        BOTH_WAYS(a_killed_waiter_takes_no_unit),
        BOTH_WAYS(an_interrupted_waiter_takes_no_unit),
        BOTH_WAYS(a_waiter_that_times_out_while_suspended_takes_no_unit),
        BOTH_WAYS(revoking_a_copy_ends_only_its_wait),
        BOTH_WAYS(revoking_a_semaphore_ends_all_waits_and_frees_all),
        BOTH_WAYS(a_semaphore_is_charged_to_the_quota),
        ONE_WAY(a_channel_has_one_wait_and_is_free_meanwhile, in_kernel),
        ONE_WAY(a_waiter_without_a_slot_passes_its_unit_on, in_kernel),
        ONE_WAY(the_kernel_hears_nothing_of_a_hand_over, in_unit),
        ONE_WAY(a_down_that_is_cut_short_says_whether_it_has_a_unit, in_unit),
        ONE_WAY(a_job_leaves_slots_for_others_whatever_its_quotas, in_unit),
        ONE_WAY(a_semaphore_moves_into_a_free_slot_once_nobody_waits, in_unit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
