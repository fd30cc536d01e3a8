/*
 * Parked commands, reports to the supervisor, and contexts
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "fixture.h"

#define QUANTUM DTU_QUANTUM_NS
#define SWAP_SIZE (2 * MEMORY_SIZE)

/* A core without a VPE, and the contexts of the two that there are */
static RigElement *spare, *client_context, *server_context;

static void supervise(RigElement *element, uint64_t slice, uint64_t idle_delay)
{
    assert_ok(external(element, EXTERNAL_SUPERVISE,
                       (DtuExternal){ .limits = { slice, idle_delay } }));
}

static int set_up_supervision(void **state)
{
    set_up(state);
    spare = rig_add(MEMORY_SIZE, ENDPOINTS, HEADERS);
    assert_ok(external(spare, EXTERNAL_DOWNGRADE, (DtuExternal){ 0 }));
    rig_add(SWAP_SIZE, 0, 0);
    client_context = rig_find(DTU_FIRST_CONTEXT);
    server_context = rig_find(DTU_FIRST_CONTEXT + 1);
    for (RigElement *core = client; core <= server; core++) {
        assert_ok(external(core, EXTERNAL_START,
                           (DtuExternal){ .start.entry = 0x1234 }));
        supervise(core, 0, 0);
    }
    return 0;
}

static DtuReport poll(RigElement *element)
{
    assert_ok(
        external(element, EXTERNAL_POLL, (DtuExternal){ .take = UINT32_MAX }));
    return ((const DtuExternal *)rig_at(kernel, DATA))->report;
}

static bool wants_attention(const RigElement *element)
{
    unsigned line = rig_number(element);

    return kernel->dtu.state.attention.elements[line / 64] >> line % 64 & 1;
}

static Status swap(RigElement *core, ExternalOpcode opcode,
                   const RigElement *context)
{
    DtuSwap where = { context->dtu.context, 0,
                      context == server_context ? MEMORY_SIZE : 0 };

    return external(core, opcode, (DtuExternal){ .swap = where });
}

static void suspend(RigElement *core, RigElement *context)
{
    assert_ok(external(core, EXTERNAL_EVICT, (DtuExternal){ 0 }));
    assert_true(core->interrupted && !core->stalled);
    assert_true(core->registers[DTU_SET_HELPER].switch_request);
    (void)rig_ring(core, DTU_SET_HELPER, DTU_VACATE | DTU_NO_STALL, 0);
    assert_false(core->running);
    assert_ok(swap(core, EXTERNAL_SAVE, context));
}

static void relay(RigElement *sender, uint32_t vpe, unsigned element)
{
    DtuRelay route = { vpe, DTU_SET_PROGRAM, element, 0 };

    assert_ok(
        external(sender, EXTERNAL_RELAY, (DtuExternal){ .relay = route }));
}

static void pass(uint64_t time)
{
    uint64_t end = rig.now + time;

    while (client->alarm <= end) {
        assert_true(rig_tick());
    }
    rig.now = end;
}

static void a_send_to_a_suspended_vpe_is_parked_and_arrives_once(void **state)
{
    suspend(server, server_context);
    assert_status(send_text("one"), ERR_BUSY);
    assert_int_equal(credits_left(), CREDITS - 1);
    assert_true(wants_attention(client));
    assert_int_equal(poll(client).parked_for[DTU_SET_PROGRAM], SERVER_VPE);
    assert_false(wants_attention(client));

    relay(client, SERVER_VPE, server_context->dtu.context);
    relay(client, SERVER_VPE, server_context->dtu.context);
    assert_ok(status_of(client));
    assert_int_equal(credits_left(), CREDITS - 1);
    assert_ok(swap(server, EXTERNAL_RESTORE, server_context));
    fetch(server, REQUESTS, "one");
    assert_status(run(server, DTU_FETCH, REQUESTS), ERR_NO_MESSAGE);
}

static void a_relay_gets_round_no_check(void **state)
{
    suspend(server, server_context);
    relay(client, SERVER_VPE, server_context->dtu.context);
    assert_false(server_context->dtu.state.unread);

    assert_status(send_text("one"), ERR_BUSY);
    relay(client, CLIENT_VPE, server_context->dtu.context);
    assert_status(status_of(client), ERR_BUSY);
    relay(client, SERVER_VPE, spare->dtu.element);
    assert_status(status_of(client), ERR_WRONG_VPE);
    assert_int_equal(credits_left(), CREDITS);

    for (unsigned i = 0; i < CREDITS; i++) {
        assert_status(send_text("more"), ERR_BUSY);
        relay(client, SERVER_VPE, server_context->dtu.context);
    }
    assert_status(send_text("too many"), ERR_NO_CREDITS);
}

static void a_parked_command_can_fail_or_lose_its_endpoint(void **state)
{
    suspend(server, server_context);
    assert_status(send_text("one"), ERR_BUSY);
    relay(client, SERVER_VPE, DTU_NO_ELEMENT);
    assert_status(status_of(client), ERR_WRONG_VPE);
    assert_int_equal(credits_left(), CREDITS);

    assert_status(send_text("two"), ERR_BUSY);
    assert_ok(invalidate(client, TO_SERVER, true));
    assert_status(status_of(client), ERR_NO_SEND_ENDPOINT);
    relay(client, SERVER_VPE, server_context->dtu.context);
    assert_false(server_context->dtu.state.unread);
}

static void an_endpoint_follows_a_vpe_that_has_migrated(void **state)
{
    suspend(server, server_context);
    assert_ok(swap(spare, EXTERNAL_RESTORE, server_context));
    assert_true(spare->running && spare->start.entry == 0x1234);
    assert_status(send_text("one"), ERR_BUSY);
    relay(client, SERVER_VPE, spare->dtu.element);
    (void)poll(client);
    assert_ok(send_text("two"));
    assert_false(wants_attention(client));
    fetch(spare, REQUESTS, "one");
    fetch(spare, REQUESTS, "two");
}

static void a_sleep_goes_on_in_the_context_and_ends_there(void **state)
{
    REGISTERS(server)->timeout = 5000;
    assert_status(run(server, DTU_SLEEP, 0), ERR_BUSY);
    suspend(server, server_context);
    assert_true(poll(server_context).is_blocked);
    assert_int_equal(poll(server_context).alarm, rig.now + 5000);
    assert_false(rig_tick());

    assert_status(send_text("wake up"), ERR_BUSY);
    relay(client, SERVER_VPE, server_context->dtu.context);
    assert_true(wants_attention(server_context));
    assert_int_equal(poll(server_context).events, DTU_EVENT_WOKEN);
    assert_ok(swap(spare, EXTERNAL_RESTORE, server_context));
    assert_fetched(spare, "wake up");
}

static void a_message_during_a_switch_leaves_the_vpe_ready(void **state)
{
    assert_status(run(server, DTU_SLEEP, 0), ERR_BUSY);
    assert_ok(external(server, EXTERNAL_EVICT, (DtuExternal){ 0 }));
    (void)rig_ring(server, DTU_SET_HELPER, DTU_VACATE | DTU_NO_STALL, 0);
    assert_ok(send_text("late"));
    assert_false(server->running);
    assert_ok(swap(server, EXTERNAL_SAVE, server_context));
    assert_false(poll(server_context).is_blocked);
}

static void nothing_of_a_vpe_stays_behind(void **state)
{
    static const char zeros[MEMORY_SIZE];
    unsigned wipes = client->wipes;

    REGISTERS(client)->timeout = 100;
    assert_ok(run(client, DTU_SET_TIMER, 0));
    assert_true(rig_tick() && client->interrupted);
    assert_status(run(client, DTU_SEND, SPARE), ERR_NO_SEND_ENDPOINT);
    prepare(client, "secret");
    suspend(client, client_context);

    assert_memory_equal(rig_at(client, 0), zeros, sizeof(zeros));
    assert_memory_equal(client->registers, zeros, sizeof(client->registers));
    assert_memory_equal(client->dtu.state.endpoints, zeros,
                        sizeof(client->dtu.state.endpoints));
    assert_true(client->wipes > wipes && !client->interrupted);
    assert_int_equal(client->dtu.state.vpe, VPE_ID_NONE);

    assert_ok(swap(spare, EXTERNAL_RESTORE, client_context));
    assert_status(status_of(spare), ERR_NO_SEND_ENDPOINT);
    assert_string_equal(rig_at(spare, DATA), "secret");
    assert_true(spare->interrupted);
    assert_memory_equal(rig_at(client_context, 0), zeros, sizeof(zeros));
}

static void a_call_can_be_switched_at_each_of_its_steps(void **state)
{
    for (unsigned steps = 0; steps < 3; steps++) {
        set_up_supervision(state);
        rig.latency = 10;
        prepare(client, "ping");
        assert_status(ring(client, DTU_CALL, TO_SERVER), ERR_BUSY);
        for (unsigned i = 0; i < steps; i++) {
            assert_true(rig_tick());
        }
        suspend(client, client_context);
        assert_int_equal(poll(client_context).is_blocked, steps == 2);
        assert_ok(swap(spare, EXTERNAL_RESTORE, client_context));
        while (rig_tick()) {
        }

        if (reply_text(fetch(server, REQUESTS, "ping"), "pong") == ERR_BUSY) {
            relay(server, CLIENT_VPE, spare->dtu.element);
        }
        assert_ok(status_of(server));
        assert_fetched(spare, "pong");
        assert_status(run(server, DTU_FETCH, REQUESTS), ERR_NO_MESSAGE);
        assert_int_equal(
            spare->dtu.state.endpoints[TO_SERVER].config.send.credits, CREDITS);
    }
}

static void idleness_is_reported_after_the_delay_and_taken_back(void **state)
{
    supervise(client, 0, 1000);
    prepare(client, "ping");
    assert_status(run(client, DTU_CALL, TO_SERVER), ERR_BUSY);
    pass(999);
    assert_false(wants_attention(client));
    pass(1);
    assert_true(wants_attention(client));
    assert_ok(reply_text(fetch(server, REQUESTS, "ping"), "pong"));
    assert_false(wants_attention(client));
}

static void without_limits_a_dtu_reports_nothing(void **state)
{
    prepare(client, "ping");
    assert_status(run(client, DTU_CALL, TO_SERVER), ERR_BUSY);
    assert_false(rig_tick());
    assert_ok(reply_text(fetch(server, REQUESTS, "ping"), "pong"));
    assert_false(kernel->dtu.state.attention.words_in_use);
}

static void a_slice_counts_only_the_time_that_the_cu_has_had(void **state)
{
    supervise(client, 3 * QUANTUM, 0);
    client->time_run = 0;
    pass(50 * QUANTUM);
    assert_false(wants_attention(client));
    client->time_run = QUANTUM;
    pass(2 * QUANTUM);
    assert_int_equal(poll(client).slice, QUANTUM);
    pass(QUANTUM);
    assert_int_equal(poll(client).events, DTU_EVENT_SLICE_OVER);
    assert_false(rig_tick());
}

static void a_cu_that_does_not_vacate_is_reported_by_quanta(void **state)
{
    assert_ok(external(client, EXTERNAL_EVICT, (DtuExternal){ 0 }));
    assert_status(swap(client, EXTERNAL_SAVE, client_context),
                  ERR_BAD_EXTERNAL);

    /* The host stands still for an hour, which is one quantum. */
    rig.now += 3600ULL * 1000 * QUANTUM;
    for (unsigned i = 0; i < DTU_PATIENCE_QUANTA; i++) {
        assert_false(wants_attention(client));
        assert_true(rig_tick());
    }
    assert_int_equal(poll(client).events, DTU_EVENT_STUCK);
    assert_ok(external(client, EXTERNAL_STOP, (DtuExternal){ 0 }));
    assert_int_equal(poll(client).events, DTU_EVENT_VACATED);
}

static void a_halt_is_reported_unless_the_cu_has_vacated(void **state)
{
    dtu_cu_halted(&client->dtu, false);
    assert_int_equal(poll(client).events, DTU_EVENT_HALTED);
    dtu_cu_halted(&client->dtu, true);
    assert_true(wants_attention(client));
    assert_ok(external(client, EXTERNAL_STOP, (DtuExternal){ 0 }));
    assert_false(wants_attention(client));

    assert_ok(external(server, EXTERNAL_EVICT, (DtuExternal){ 0 }));
    (void)rig_ring(server, DTU_SET_HELPER, DTU_VACATE, 0);
    dtu_cu_halted(&server->dtu, true);
    assert_int_equal(poll(server).events, DTU_EVENT_VACATED);
}

static void a_cu_can_neither_vacate_unasked_nor_supervise(void **state)
{
    (void)rig_ring(client, DTU_SET_HELPER, DTU_VACATE, 0);
    assert_true(client->running && !wants_attention(client));
    assert_status(run(client, DTU_SET_ALERT, 0), ERR_NOT_PRIVILEGED);

    assert_ok(send_text("ping"));
    REGISTERS(server)->route = spare->dtu.element;
    assert_ok(reply_text(fetch(server, REQUESTS, "ping"), "pong"));
    fetch(client, REPLIES, "pong");
}

static void a_context_goes_only_where_it_fits(void **state)
{
    DtuSwap outside = { DTU_FIRST_CONTEXT + 2, 9, SWAP_SIZE };
    DtuSwap nowhere = { DTU_ELEMENTS, 9, 0 };

    suspend(client, client_context);
    assert_status(swap(server, EXTERNAL_RESTORE, client_context),
                  ERR_BAD_EXTERNAL);
    assert_status(swap(dram + 2, EXTERNAL_RESTORE, client_context),
                  ERR_BAD_EXTERNAL);
    assert_status(swap(server, EXTERNAL_PREPARE, client_context),
                  ERR_BAD_EXTERNAL);
    assert_status(
        external(server, EXTERNAL_PREPARE, (DtuExternal){ .swap = outside }),
        ERR_BAD_EXTERNAL);
    assert_status(
        external(server, EXTERNAL_PREPARE, (DtuExternal){ .swap = nowhere }),
        ERR_BAD_EXTERNAL);
}

static void lines_of_attention_and_messages_take_turns(void **state)
{
    EndpointConfig to_kernel = to_server(CREDITS);
    uint64_t served[4];

    to_kernel.element = kernel->dtu.element;
    to_kernel.vpe = VPE_ID_NONE;
    assert_ok(configure(kernel, REQUESTS, receiver(REQUEST_SLOTS)));
    assert_ok(configure(client, SPARE, to_kernel));
    prepare(client, "call");
    assert_ok(run(client, DTU_SEND, SPARE));
    assert_ok(run(client, DTU_SEND, SPARE));
    supervise(client, 1, 0);
    supervise(server, 1, 0);
    while (rig_tick()) {
    }

    for (unsigned i = 0; i < LENGTH_OF(served); i++) {
        Status status = run(kernel, DTU_FETCH, REQUESTS);

        served[i] = status == ERR_ATTENTION ? REGISTERS(kernel)->value : 0;
    }
    assert_memory_equal(served, ((uint64_t[]){ 0, 1, 0, 2 }), sizeof(served));
}

static void an_alert_ends_the_supervisors_sleep_once(void **state)
{
    REGISTERS(kernel)->offset = 700;
    assert_ok(run(kernel, DTU_SET_ALERT, 0));
    assert_status(run(kernel, DTU_SLEEP, 0), ERR_BUSY);
    assert_true(rig_tick() && rig.now == 700);
    assert_status(status_of(kernel), ERR_ATTENTION);
    assert_int_equal(REGISTERS(kernel)->value, kernel->dtu.element);
    assert_status(run(kernel, DTU_SLEEP, 0), ERR_BUSY);
}

#define CASE(name) cmocka_unit_test_setup(name, set_up_supervision)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_send_to_a_suspended_vpe_is_parked_and_arrives_once),
        CASE(a_relay_gets_round_no_check),
        CASE(a_parked_command_can_fail_or_lose_its_endpoint),
        CASE(an_endpoint_follows_a_vpe_that_has_migrated),
        CASE(a_sleep_goes_on_in_the_context_and_ends_there),
        CASE(a_message_during_a_switch_leaves_the_vpe_ready),
        CASE(nothing_of_a_vpe_stays_behind),
        CASE(a_call_can_be_switched_at_each_of_its_steps),
        CASE(idleness_is_reported_after_the_delay_and_taken_back),
        CASE(without_limits_a_dtu_reports_nothing),
        CASE(a_slice_counts_only_the_time_that_the_cu_has_had),
        CASE(a_cu_that_does_not_vacate_is_reported_by_quanta),
        CASE(a_halt_is_reported_unless_the_cu_has_vacated),
        CASE(a_cu_can_neither_vacate_unasked_nor_supervise),
        CASE(a_context_goes_only_where_it_fits),
        CASE(lines_of_attention_and_messages_take_turns),
        CASE(an_alert_ends_the_supervisors_sleep_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
