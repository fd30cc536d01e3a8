/*
 * Memory accesses, aborts, time, interrupts and external commands
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "fixture.h"
#include "tests/unit/seed.h"

static Status access_at(DtuOpcode opcode, uint64_t offset, uint64_t size)
{
    REGISTERS(client)->data_address = DATA;
    REGISTERS(client)->data_size = size;
    REGISTERS(client)->offset = offset;
    return run(client, opcode, WINDOW);
}

static void memory_is_written_read_and_cleared_in_pieces(void **state)
{
    static const char zeros[4];

    rig.latency = 3;
    rig.packet_size = 4;
    prepare(client, "a text of some length");
    assert_ok(access_at(DTU_WRITE, 5, 22));
    assert_string_equal(rig_at(dram, WINDOW_BASE + 5), "a text of some length");
    assert_ok(access_at(DTU_READ, 15, 12));
    assert_string_equal(rig_at(client, DATA), "some length");
    assert_ok(access_at(DTU_CLEAR, 7, 4));
    assert_memory_equal(rig_at(dram, WINDOW_BASE + 7), zeros, 4);
    assert_string_equal(rig_at(dram, WINDOW_BASE + 11), " of some length");
}

static void an_access_stays_within_its_endpoint(void **state)
{
    static const DtuOpcode opcodes[] = { DTU_READ, DTU_WRITE, DTU_CLEAR };

    for (size_t i = 0; i < LENGTH_OF(opcodes); i++) {
        assert_ok(access_at(opcodes[i], 0, WINDOW_SIZE));
        assert_ok(access_at(opcodes[i], WINDOW_SIZE, 0));
        assert_status(access_at(opcodes[i], WINDOW_SIZE, 1), ERR_OUT_OF_BOUNDS);
        assert_status(access_at(opcodes[i], 1, WINDOW_SIZE), ERR_OUT_OF_BOUNDS);
        assert_status(access_at(opcodes[i], UINT64_MAX, 2), ERR_OUT_OF_BOUNDS);
        assert_status(access_at(opcodes[i], 2, UINT64_MAX), ERR_OUT_OF_BOUNDS);
        assert_status(run(client, opcodes[i], REPLIES), ERR_NO_MEMORY_ENDPOINT);
    }
    assert_ok(access_at(DTU_READ, 0, 2));
    REGISTERS(client)->data_address = MEMORY_SIZE - 1;
    assert_status(run(client, DTU_READ, WINDOW), ERR_BAD_LOCAL_ADDRESS);
    assert_status(run(client, DTU_WRITE, WINDOW), ERR_BAD_LOCAL_ADDRESS);
}

static void replace_window(EndpointConfig config)
{
    assert_ok(invalidate(client, WINDOW, false));
    assert_ok(configure(client, WINDOW, config));
}

static void an_access_needs_the_right_and_the_right_target(void **state)
{
    EndpointConfig config = window(RIGHT_READ);

    replace_window(config);
    assert_status(access_at(DTU_WRITE, 0, 1), ERR_NOT_WRITABLE);
    assert_status(access_at(DTU_CLEAR, 0, 1), ERR_NOT_WRITABLE);
    replace_window(window(RIGHT_WRITE));
    assert_status(access_at(DTU_READ, 0, 1), ERR_NOT_READABLE);
    config.memory.base = MEMORY_SIZE;
    replace_window(config);
    assert_status(access_at(DTU_READ, 0, 1), ERR_BAD_REMOTE_ADDRESS);
    config.element = server->dtu.element;
    replace_window(config);
    assert_status(access_at(DTU_READ, 0, 1), ERR_WRONG_VPE);
}

static void no_byte_moves_once_the_endpoint_is_invalid(void **state)
{
    rig.latency = 1;
    rig.packet_size = 2;
    prepare(client, "abcdef");
    assert_status(ring(client, DTU_WRITE, WINDOW), ERR_BUSY);
    assert_true(rig_tick());
    assert_ok(invalidate(client, WINDOW, false));
    assert_status(status_of(client), ERR_NO_MEMORY_ENDPOINT);
    assert_false(rig_tick());
    assert_string_equal(rig_at(dram, WINDOW_BASE), "ab");
}

static void a_send_that_is_cancelled_on_its_way_is_refunded(void **state)
{
    rig.latency = 1;
    prepare(client, "x");
    assert_status(ring(client, DTU_SEND, TO_SERVER), ERR_BUSY);
    assert_ok(invalidate(client, TO_SERVER, false));
    assert_int_equal(REGISTERS(kernel)->value, CREDITS);
    assert_status(status_of(client), ERR_NO_SEND_ENDPOINT);
    assert_status(run(server, DTU_FETCH, REQUESTS), ERR_NO_MESSAGE);
}

static void begin_and_take_steps(RigElement *element, DtuOpcode opcode,
                                 unsigned endpoint, unsigned steps)
{
    rig.latency = 10;
    assert_status(ring(element, opcode | DTU_NO_STALL, endpoint), ERR_BUSY);
    assert_false(element->stalled);
    while (steps-- > 0) {
        assert_true(rig_tick());
    }
}

static void a_hard_abort_keeps_the_credit_spent_at_each_step(void **state)
{
    for (unsigned steps = 0; steps < 2; steps++) {
        set_up(state);
        prepare(client, "x");
        begin_and_take_steps(client, DTU_SEND, TO_SERVER, steps);
        assert_status(ring(client, DTU_ABORT_HARD, 0), ERR_ABORTED);
        assert_false(rig_tick());
        assert_int_equal(credits_left(), CREDITS - 1);
        assert_status(run(server, DTU_FETCH, REQUESTS),
                      steps > 0 ? ERR_NONE : ERR_NO_MESSAGE);
        assert_ok(send_text("again"));
        fetch(server, REQUESTS, "again");
    }
}

static void a_hard_abort_is_no_way_to_reply_twice(void **state)
{
    for (unsigned steps = 0; steps < 2; steps++) {
        MessageId message;

        set_up(state);
        assert_ok(send_text("x"));
        message = REGISTERS(server)->message = fetch(server, REQUESTS, "x");
        prepare(server, "y");
        begin_and_take_steps(server, DTU_REPLY, 0, steps);
        assert_status(ring(server, DTU_ABORT_HARD, 0), ERR_ABORTED);
        assert_status(reply_text(message, "z"), ERR_BAD_MESSAGE);
        assert_int_equal(credits_left(), CREDITS - 1 + steps);
    }
}

static void a_soft_abort_lets_a_message_arrive_once(void **state)
{
    for (unsigned steps = 0; steps < 3; steps++) {
        set_up(state);
        prepare(client, "x");
        begin_and_take_steps(client, DTU_CALL, TO_SERVER, steps);
        client->registers[DTU_SET_HELPER].timeout = 1000;
        (void)rig_ring(client, DTU_SET_HELPER, DTU_ABORT_SOFT | DTU_OTHER_SET,
                       0);
        assert_int_equal(client->stalled, steps < 2);
        while (rig_tick()) {
        }
        assert_false(client->stalled);
        assert_status(status_of(client), ERR_INTERRUPTED);
        fetch(server, REQUESTS, "x");
        assert_status(run(server, DTU_FETCH, REQUESTS), ERR_NO_MESSAGE);
    }
}

static void a_soft_abort_turns_hard_when_its_time_is_up(void **state)
{
    prepare(client, "x");
    begin_and_take_steps(client, DTU_SEND, TO_SERVER, 0);
    REGISTERS(client)->timeout = 4;
    assert_status(ring(client, DTU_ABORT_SOFT, 0), ERR_BUSY);
    assert_true(rig_tick());
    assert_int_equal(rig.now, 4);
    assert_status(status_of(client), ERR_ABORTED);
    assert_int_equal(credits_left(), CREDITS - 1);
}

static void an_aborted_access_can_be_repeated(void **state)
{
    for (unsigned steps = 0; steps <= 3; steps++) {
        set_up(state);
        rig.packet_size = 2;
        prepare(client, "abcde");
        begin_and_take_steps(client, DTU_WRITE, WINDOW, steps);
        REGISTERS(client)->timeout = 1000;
        assert_status(ring(client, DTU_ABORT_SOFT, 0), ERR_ABORTED);
        assert_ok(run(client, DTU_WRITE, WINDOW));
        assert_string_equal(rig_at(dram, WINDOW_BASE), "abcde");
    }
}

static void a_wake_ends_a_sleep_but_no_transfer(void **state)
{
    const unsigned wake = DTU_WAKE | DTU_OTHER_SET | DTU_NO_STALL;

    prepare(client, "x");
    begin_and_take_steps(client, DTU_WRITE, WINDOW, 0);
    (void)rig_ring(client, DTU_SET_HELPER, wake, 0);
    assert_true(rig_tick() && rig_tick());
    assert_ok(status_of(client));
    assert_status(ring(client, DTU_SLEEP, 0), ERR_INTERRUPTED);

    begin_and_take_steps(client, DTU_CALL, TO_SERVER, 0);
    (void)rig_ring(client, DTU_SET_HELPER, wake, 0);
    assert_true(rig_tick() && rig_tick());
    assert_status(status_of(client), ERR_INTERRUPTED);
    fetch(server, REQUESTS, "x");

    assert_status(ring(client, DTU_SLEEP, 0), ERR_BUSY);
    assert_status(ring(client, DTU_WAKE, 0), ERR_INTERRUPTED);
}

static void
registers_are_read_once_and_a_busy_set_ignores_commands(void **state)
{
    prepare(client, "x");
    begin_and_take_steps(client, DTU_WRITE, WINDOW, 0);
    REGISTERS(client)->offset = UINT64_MAX;
    REGISTERS(client)->data_size = UINT64_MAX;
    assert_false(dtu_ring(&client->dtu, DTU_SET_PROGRAM, DTU_CLOCK));
    assert_true(rig_tick() && rig_tick());
    assert_ok(status_of(client));
    assert_string_equal(rig_at(dram, WINDOW_BASE), "x");
}

static void sleeps_and_accesses_end_at_their_time_limit(void **state)
{
    REGISTERS(client)->timeout = 500;
    assert_status(ring(client, DTU_SLEEP, 0), ERR_BUSY);
    assert_true(rig_tick());
    assert_status(status_of(client), ERR_TIMED_OUT);
    assert_ok(run(client, DTU_CLOCK, 0));
    assert_int_equal(REGISTERS(client)->value, 500);

    rig.latency = 501;
    assert_status(access_at(DTU_READ, 0, 1), ERR_TIMED_OUT);
    assert_ok(send_text("a message is never cut off"));
}

static void a_sleep_that_has_ended_leaves_no_alarm(void **state)
{
    REGISTERS(server)->timeout = 500;
    assert_status(ring(server, DTU_SLEEP, 0), ERR_BUSY);
    assert_ok(send_text("x"));
    assert_fetched(server, "x");
    assert_false(rig_tick());
}

static void assert_takes(RigElement *element, unsigned causes)
{
    assert_true(element->interrupted);
    assert_ok(rig_run(element, DTU_SET_HELPER, DTU_TAKE_INTERRUPTS, 0));
    assert_int_equal(element->registers[DTU_SET_HELPER].value, causes);
    assert_false(element->interrupted);
}

static void the_helper_can_work_while_the_program_sleeps(void **state)
{
    REGISTERS(client)->timeout = 70;
    assert_ok(run(client, DTU_SET_TIMER, 0));
    REGISTERS(client)->timeout = 0;
    assert_status(ring(client, DTU_SLEEP, 0), ERR_BUSY);
    assert_true(rig_tick());
    assert_false(client->stalled);
    assert_takes(client, DTU_CAUSE_TIMER);
    assert_status(ring(client, DTU_STALL, 0), ERR_BUSY);
    assert_true(client->stalled);

    assert_ok(external(client, EXTERNAL_INTERRUPT, (DtuExternal){ 0 }));
    assert_takes(client, DTU_CAUSE_EXTERNAL);
}

static void a_message_interrupts_only_where_that_was_asked_for(void **state)
{
    assert_ok(send_text("quiet"));
    assert_false(server->interrupted);
    assert_ok(run(server, DTU_SET_INTERRUPTS, 0));
    assert_takes(server, DTU_CAUSE_MESSAGE);
    assert_ok(send_text("loud"));
    assert_takes(server, DTU_CAUSE_MESSAGE);

    /* The client has asked for another endpoint than the reply's. */
    EndpointConfig other = receiver(1);

    other.receive.first_header = CREDITS;
    assert_ok(configure(client, SPARE, other));
    REGISTERS(client)->wait_mask = 1U << SPARE;
    assert_ok(run(client, DTU_SET_INTERRUPTS, 0));
    assert_ok(reply_text(fetch(server, REQUESTS, "quiet"), "elsewhere"));
    assert_false(client->interrupted);
}

static void a_downgraded_dtu_controls_nobody(void **state)
{
    DtuExternal request = { .opcode = EXTERNAL_CONFIGURE,
                            .element = client->dtu.element,
                            .endpoint = SPARE,
                            .config = window(RIGHT_WRITE) };

    memcpy(rig_at(client, DATA), &request, sizeof(request));
    REGISTERS(client)->data_address = DATA;
    assert_status(run(client, DTU_EXTERNAL, 0), ERR_NOT_PRIVILEGED);
    assert_ok(external(client, EXTERNAL_RESET, (DtuExternal){ .vpe = 9 }));
    assert_status(run(client, DTU_EXTERNAL, 0), ERR_NOT_PRIVILEGED);
}

static unsigned halted_by(RigElement *sender, ExternalOpcode opcode)
{
    DtuExternal request = { .opcode = opcode, .element = server->dtu.element };

    memcpy(rig_at(sender, DATA), &request, sizeof(request));
    REGISTERS(sender)->data_address = DATA;
    return dtu_element_to_halt(&sender->dtu, DTU_SET_PROGRAM, DTU_EXTERNAL);
}

static void only_the_kernel_can_have_another_core_stand_still(void **state)
{
    assert_int_equal(halted_by(kernel, EXTERNAL_FLUSH), server->dtu.element);
    assert_int_equal(halted_by(kernel, EXTERNAL_CONFIGURE), DTU_NO_ELEMENT);
    assert_int_equal(halted_by(client, EXTERNAL_FLUSH), DTU_NO_ELEMENT);
}

static void an_unsound_endpoint_is_refused_even_to_the_kernel(void **state)
{
    EndpointConfig unsound[7];

    for (size_t i = 0; i < LENGTH_OF(unsound); i++) {
        unsound[i] = receiver(2);
        unsound[i].receive.first_header = REQUEST_SLOTS;
    }
    unsound[0].receive.slots = 0;
    unsound[1].receive.slot_size = sizeof(MessageHeader) - 1;
    unsound[2].receive.first_header = REQUEST_SLOTS - 1;
    unsound[3].receive.first_header = HEADERS - 1;
    unsound[4].receive.buffer = MEMORY_SIZE - SLOT_SIZE;
    unsound[5].type = ENDPOINT_INVALID;
    unsound[6] = to_server(1);
    unsound[6].send.credits = 2;
    for (size_t i = 0; i < LENGTH_OF(unsound); i++) {
        assert_status(configure(server, SPARE, unsound[i]), ERR_BAD_EXTERNAL);
    }
    assert_status(configure(server, REQUESTS, window(0)), ERR_ENDPOINT_IN_USE);
    assert_status(configure(server, ENDPOINTS, window(0)), ERR_BAD_ENDPOINT);
    assert_status(external(kernel, EXTERNAL_STOP, (DtuExternal){ 0 }),
                  ERR_BAD_EXTERNAL);
}

static void a_stop_ends_all_that_the_cu_had_begun(void **state)
{
    assert_ok(external(client, EXTERNAL_START,
                       (DtuExternal){ .start = { 0x1234, { 5, 6 } } }));
    assert_true(client->running);
    assert_int_equal(client->start.entry, 0x1234);
    REGISTERS(client)->timeout = 100;
    assert_ok(run(client, DTU_SET_TIMER, 0));
    prepare(client, "x");
    begin_and_take_steps(client, DTU_SEND, TO_SERVER, 0);

    assert_ok(external(client, EXTERNAL_STOP, (DtuExternal){ 0 }));
    assert_false(client->running);
    assert_false(rig_tick());
    assert_status(run(server, DTU_FETCH, REQUESTS), ERR_NO_MESSAGE);
}

static uint64_t hostile_value(void)
{
    static const uint64_t values[] = {
        0,
        1,
        2,
        REPLIES,
        1U << REPLIES,
        1U << REQUESTS,
        MAX_PAYLOAD,
        WINDOW_SIZE,
        MEMORY_SIZE,
        UINT64_MAX,
    };

    return values[random_below(LENGTH_OF(values))];
}

static void ring_at_random(RigElement *element)
{
    DtuSet set = (DtuSet)random_below(DTU_SETS);
    DtuRegisters *registers = &element->registers[set];

    registers->data_address = random_below(4) ? DATA : hostile_value();
    registers->data_size = hostile_value();
    registers->offset = hostile_value();
    registers->wait_mask = hostile_value();
    registers->timeout = hostile_value();
    registers->reply_endpoint = random_below(4) ? REPLIES : hostile_value();
    registers->message = random_below(4) ? registers->fetched : hostile_value();
    registers->release = random_below(2) ? 0 : registers->fetched;
    dtu_ring(&element->dtu, set,
             random_below(DTU_DOWN + 2) |
                 random_below(SPARE) << DTU_ENDPOINT_SHIFT |
                 random_below(4) * DTU_NO_STALL);
}

static void play(uint64_t seed)
{
    static const char zeros[WINDOW_BASE];

    set_up(NULL);
    memset(rig_at(client, DATA), 0xff, WINDOW_SIZE);
    rig.noisy = true;
    random_seed(seed);
    for (unsigned i = 0; i < 2000; i++) {
        const DtuEndpoint *sender = &client->dtu.state.endpoints[TO_SERVER];

        ring_at_random(random_below(2) ? client : server);
        rig_tick();
        assert_in_range(sender->config.send.credits + sender->replies_due, 0,
                        CREDITS);
    }
    assert_memory_equal(rig_at(dram, 0), zeros, WINDOW_BASE);
    assert_memory_equal(rig_at(dram, WINDOW_BASE + WINDOW_SIZE), zeros,
                        WINDOW_BASE);
}

static void random_commands_never_gain_credits_or_memory(void **state)
{
    play_seeds("dtu-commands", play, 1, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(memory_is_written_read_and_cleared_in_pieces),
        TEST(an_access_stays_within_its_endpoint),
        TEST(an_access_needs_the_right_and_the_right_target),
        TEST(no_byte_moves_once_the_endpoint_is_invalid),
        TEST(a_send_that_is_cancelled_on_its_way_is_refunded),
        TEST(a_hard_abort_keeps_the_credit_spent_at_each_step),
        TEST(a_hard_abort_is_no_way_to_reply_twice),
        TEST(a_soft_abort_lets_a_message_arrive_once),
        TEST(a_soft_abort_turns_hard_when_its_time_is_up),
        TEST(an_aborted_access_can_be_repeated),
        TEST(a_wake_ends_a_sleep_but_no_transfer),
        TEST(registers_are_read_once_and_a_busy_set_ignores_commands),
        TEST(sleeps_and_accesses_end_at_their_time_limit),
        TEST(a_sleep_that_has_ended_leaves_no_alarm),
        TEST(the_helper_can_work_while_the_program_sleeps),
        TEST(a_message_interrupts_only_where_that_was_asked_for),
        TEST(a_downgraded_dtu_controls_nobody),
        TEST(only_the_kernel_can_have_another_core_stand_still),
        TEST(an_unsound_endpoint_is_refused_even_to_the_kernel),
        TEST(a_stop_ends_all_that_the_cu_had_begun),
        cmocka_unit_test_teardown(random_commands_never_gain_credits_or_memory,
                                  name_failed_seed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
