/*
 * Register banks: selecting, spilling and filling
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "fixture.h"

#define BANKS 2
#define CONTEXT DTU_FIRST_CONTEXT
#define VALUE 0x5eed

/* A core that is like the server's, and one that only lacks banks */
static RigElement *twin, *plain;

static RigElement *add_core(unsigned banks)
{
    RigElement *core = rig_add(MEMORY_SIZE, ENDPOINTS, HEADERS);

    rig_give_banks(core, banks);
    assert_ok(external(core, EXTERNAL_DOWNGRADE, (DtuExternal){ 0 }));
    return core;
}

static int set_up_banks(void **state)
{
    set_up(state);
    rig_give_banks(server, BANKS);
    twin = add_core(BANKS);
    plain = add_core(0);
    rig_add(MEMORY_SIZE, 0, 0);
    for (RigElement *core = client; core <= server; core++) {
        assert_ok(external(core, EXTERNAL_START, (DtuExternal){ 0 }));
        assert_ok(external(core, EXTERNAL_SUPERVISE, (DtuExternal){ 0 }));
    }
    server->core_register = VALUE;
    return 0;
}

static Status banking(RigElement *core, ExternalOpcode opcode, unsigned bank)
{
    return external(core, opcode,
                    (DtuExternal){ .banking = { bank, CONTEXT } });
}

static uint32_t events_of(const RigElement *element)
{
    return element->dtu.state.supervision.events;
}

static void a_selection_needs_nothing_of_the_core(void **state)
{
    assert_ok(banking(server, EXTERNAL_SELECT, 1));
    assert_false(server->running || server->interrupted);
    assert_int_equal(server->dtu.state.vpe, VPE_ID_NONE);
    assert_int_equal(rig_bank(server, 0)->dtu.state.vpe, SERVER_VPE);

    server->core_register = 0;
    assert_ok(banking(server, EXTERNAL_SELECT, 0));
    assert_true(server->running && !server->interrupted);
    assert_int_equal(server->core_register, VALUE);
}

static void a_message_wakes_a_vpe_in_a_bank_even_if_spilled(void **state)
{
    DtuRelay route = { SERVER_VPE, DTU_SET_PROGRAM,
                       rig_bank(server, 0)->dtu.context, 0 };

    REGISTERS(server)->wait_mask = 1U << REQUESTS;
    assert_status(run(server, DTU_SLEEP, 0), ERR_BUSY);
    assert_ok(banking(server, EXTERNAL_SELECT, 1));
    assert_true(((const DtuExternal *)rig_at(kernel, DATA))->report.is_blocked);

    assert_status(send_text("one"), ERR_BUSY);
    assert_ok(
        external(client, EXTERNAL_RELAY, (DtuExternal){ .relay = route }));
    assert_int_equal(events_of(rig_bank(server, 0)), DTU_EVENT_WOKEN);
    assert_ok(banking(server, EXTERNAL_SPILL, 0));
    assert_int_equal(events_of(rig_find(CONTEXT)), DTU_EVENT_WOKEN);

    assert_ok(banking(twin, EXTERNAL_FILL, 1));
    assert_ok(banking(twin, EXTERNAL_SELECT, 1));
    assert_int_equal(twin->core_register, VALUE);
    assert_int_equal(events_of(twin), 0);
    assert_fetched(twin, "one");
}

static void a_halt_that_is_not_yet_seen_goes_with_the_vpe(void **state)
{
    dtu_cu_halted(&server->dtu, false);
    assert_ok(banking(server, EXTERNAL_SELECT, 1));
    assert_int_equal(events_of(server), 0);
    assert_int_equal(events_of(rig_bank(server, 0)), DTU_EVENT_HALTED);
}

static void assert_cleared(const RigElement *element)
{
    static const uint64_t zero;

    assert_int_equal(element->dtu.state.vpe, VPE_ID_NONE);
    assert_false(element->dtu.state.cu_is_kept || element->dtu.state.receiving);
    assert_memory_equal(element->dtu.state.cu, &zero, sizeof(zero));
}

static void a_spill_and_a_reset_clear_the_bank(void **state)
{
    assert_ok(banking(server, EXTERNAL_SELECT, 1));
    assert_ok(banking(server, EXTERNAL_SPILL, 0));
    assert_cleared(rig_bank(server, 0));
    assert_ok(banking(server, EXTERNAL_FILL, 0));
    assert_cleared(rig_find(CONTEXT));
    assert_ok(
        external(rig_bank(server, 0), EXTERNAL_RESET, (DtuExternal){ 0 }));
    assert_cleared(rig_bank(server, 0));
}

static void a_start_in_a_bank_forgets_the_registers(void **state)
{
    assert_ok(banking(server, EXTERNAL_SELECT, 1));
    assert_ok(
        external(rig_bank(server, 0), EXTERNAL_START, (DtuExternal){ 0 }));
    assert_ok(banking(server, EXTERNAL_SELECT, 0));
    assert_int_equal(server->core_register, 0);
}

static void commands_that_would_mix_two_vpes_are_refused(void **state)
{
    const DtuExternal swap = { .swap = { CONTEXT, 9, 0 } };
    const DtuExternal into_bank = {
        .swap = { dtu_bank_element(server->dtu.element, 1), 9, 0 },
    };

    assert_status(banking(server, EXTERNAL_SELECT, 0), ERR_BAD_EXTERNAL);
    assert_status(banking(server, EXTERNAL_SELECT, BANKS), ERR_BAD_EXTERNAL);
    assert_status(banking(server, EXTERNAL_SPILL, 0), ERR_BAD_EXTERNAL);
    assert_status(banking(server, EXTERNAL_SPILL, 1), ERR_BAD_EXTERNAL);
    assert_status(banking(server, EXTERNAL_FILL, 1), ERR_BAD_EXTERNAL);
    assert_status(banking(plain, EXTERNAL_SELECT, 0), ERR_BAD_EXTERNAL);
    assert_status(external(server, EXTERNAL_EVICT, swap), ERR_BAD_EXTERNAL);
    assert_status(external(twin, EXTERNAL_PREPARE, into_bank),
                  ERR_BAD_EXTERNAL);

    assert_ok(external(plain, EXTERNAL_PREPARE, swap));
    assert_status(banking(server, EXTERNAL_FILL, 1), ERR_BAD_EXTERNAL);
    assert_ok(banking(server, EXTERNAL_SELECT, 1));
    assert_status(banking(server, EXTERNAL_SPILL, 0), ERR_BAD_EXTERNAL);

    assert_ok(external(rig_find(CONTEXT), EXTERNAL_RESET, (DtuExternal){ 0 }));
    assert_ok(banking(server, EXTERNAL_SPILL, 0));
    assert_status(external(plain, EXTERNAL_RESTORE, swap), ERR_BAD_EXTERNAL);
    assert_status(external(twin, EXTERNAL_RESTORE, swap), ERR_BAD_EXTERNAL);
}

#define BANKED(name) cmocka_unit_test_setup(name, set_up_banks)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BANKED(a_selection_needs_nothing_of_the_core),
        BANKED(a_message_wakes_a_vpe_in_a_bank_even_if_spilled),
        BANKED(a_halt_that_is_not_yet_seen_goes_with_the_vpe),
        BANKED(a_spill_and_a_reset_clear_the_bank),
        BANKED(a_start_in_a_bank_forgets_the_registers),
        BANKED(commands_that_would_mix_two_vpes_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
