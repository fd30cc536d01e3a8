/*
 * The kernel's policy for register banks
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "calls.h"
#include "kernel/pe.h"
#include "kernel/vpe.h"

#define BANKS 3
#define VPES (BANKS + 1)
#define CORE (&rig.elements[CORES])

static const Vpe *vpes[VPES];

static Selector selector_of(unsigned index)
{
    return SEL + 2 * index;
}

/* All have one core, and the priority 1. */
static int set_up(void **state)
{
    machine_boot_board(&(Board){ .swap = SWAP_SIZE, .banks = BANKS });
    for (unsigned i = 0; i < VPES; i++) {
        Selector vpe = selector_of(i);

        assert_ok(CALL(init, CREATE_VPE, CreateVpe, vpe, vpe + 1, SEL_QUOTA,
                       1U << PE_SPM, PE_ANY, CORES));
        vpes[i] = vpe_find(reply.vpe.id);
        assert_ok(CALL(init, SET_PRIORITY, SetPriority, vpe, 1));
        assert_ok(CALL(init, START_VPE, StartVpe, vpe, 0));
    }
    CORE->is_stubborn = true;
    return 0;
}

static void let_run(unsigned index)
{
    assert_ok(CALL(init, SET_PRIORITY, SetPriority, selector_of(index), 2));
    assert_int_equal(CORE->dtu.state.vpe, vpes[index]->info.id);
    assert_ok(CALL(init, SET_PRIORITY, SetPriority, selector_of(index), 1));
}

static bool is_spilled(unsigned index)
{
    return vpes[index]->element == vpe_context(vpes[index]);
}

static void the_vpe_that_has_not_run_for_longest_is_spilled(void **state)
{
    let_run(1);
    let_run(2);
    let_run(0);
    assert_int_equal(pe_get(CORES)->spills, 0);
    let_run(3);
    assert_true(is_spilled(1) && !is_spilled(0) && !is_spilled(2));
    let_run(1);
    assert_true(is_spilled(2) && !is_spilled(0) && !is_spilled(3));
    assert_int_equal(pe_get(CORES)->spills, 2);
}

static void the_bank_of_a_vpe_that_has_ended_is_taken_first(void **state)
{
    let_run(1);
    let_run(2);
    assert_ok(revoke_one(init, selector_of(1)));
    let_run(3);
    assert_int_equal(pe_get(CORES)->spills, 0);
}

static void a_vpe_that_halts_as_it_is_switched_is_ended(void **state)
{
    POST(init, SET_PRIORITY, SetPriority, selector_of(1), 2);
    machine_step();
    dtu_cu_halted(&CORE->dtu, false);
    machine_settle();
    assert_int_equal(vpes[0]->counts.switches, 1);
    assert_int_equal(vpes[0]->info.exit.cause, EXIT_CAUSE_STUCK);
    assert_true(vpe_is_alive(vpes[1]));
}

/* The second call is served before the preempted VPE is back in its queue. */
static void no_less_urgent_vpe_runs_ahead_of_one_just_preempted(void **state)
{
    Selector brief = selector_of(2);

    assert_ok(CALL(init, SET_PRIORITY, SetPriority, selector_of(1), 2));
    POST(init, SET_PRIORITY, SetPriority, brief, 3);
    assert_ok(post(init, DTU_SET_HELPER,
                   MAKE_CALL(SET_PRIORITY, SetPriority, brief, 0)));
    machine_settle();
    assert_int_equal(vpes[2]->counts.switches, 1);
    assert_int_equal(CORE->dtu.state.vpe, vpes[1]->info.id);
    assert_int_equal(vpes[0]->counts.switches, 1);
    assert_int_equal(vpes[3]->counts.switches, 0);
}

#define BANKED(name) cmocka_unit_test_setup(name, set_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BANKED(the_vpe_that_has_not_run_for_longest_is_spilled),
        BANKED(the_bank_of_a_vpe_that_has_ended_is_taken_first),
        BANKED(a_vpe_that_halts_as_it_is_switched_is_ended),
        BANKED(no_less_urgent_vpe_runs_ahead_of_one_just_preempted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
