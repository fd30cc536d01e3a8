/*
 * A DTU's performance counters: what they count, and who controls them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "fixture.h"

static void set(RigElement *element, CountersAction action)
{
    assert_ok(run(element, DTU_SET_COUNTERS, action));
}

static PerfCounters own(RigElement *element)
{
    assert_ok(run(element, DTU_READ_COUNTERS, 0));
    return REGISTERS(element)->counters;
}

static PerfCounters total(RigElement *element, bool watch)
{
    assert_ok(
        external(element, EXTERNAL_COUNT, (DtuExternal){ .watch = watch }));
    return REGISTERS(kernel)->counters;
}

#define assert_counters(actual, ...)                              \
    do {                                                          \
        PerfCounters found = (actual);                            \
        PerfCounters expected = { __VA_ARGS__ };                  \
        assert_memory_equal(&found, &expected, sizeof(expected)); \
    } while (0)

static Status transfer(DtuOpcode opcode, uint64_t size)
{
    REGISTERS(client)->data_address = DATA;
    REGISTERS(client)->data_size = size;
    return run(client, opcode, WINDOW);
}

static void a_message_counts_at_both_ends_unless_refused(void **state)
{
    set(client, COUNTERS_START);
    set(server, COUNTERS_START);
    assert_ok(send_text("one"));
    assert_ok(send_text("three"));
    assert_status(send_text("no credit"), ERR_NO_CREDITS);
    assert_ok(reply_text(fetch(server, REQUESTS, "one"), "ok"));
    assert_ok(invalidate(server, REQUESTS, true));
    assert_status(send_text("closed"), ERR_RECEIVER_CLOSED);

    assert_counters(own(client), .messages_sent = 2, .bytes_sent = 10,
                    .messages_received = 1, .bytes_received = 3);
    assert_counters(own(server), .messages_sent = 1, .bytes_sent = 3,
                    .messages_received = 2, .bytes_received = 10);
}

static void a_transfer_counts_at_its_origin_however_it_is_split(void **state)
{
    rig.latency = 10;
    rig.packet_size = 7;
    set(client, COUNTERS_START);
    assert_ok(transfer(DTU_READ, 100));
    assert_ok(transfer(DTU_WRITE, 30));
    assert_ok(transfer(DTU_CLEAR, 50));
    assert_status(transfer(DTU_READ, WINDOW_SIZE + 1), ERR_OUT_OF_BOUNDS);

    assert_counters(own(client), .bytes_read = 100, .bytes_written = 30);
    assert_counters(total(dram, false), 0);
}

static void the_cu_counts_only_while_somebody_wants_it(void **state)
{
    assert_false(client->counts_instructions);
    set(client, COUNTERS_START);
    client->executed = 5;
    set(client, COUNTERS_STOP);
    assert_false(client->counts_instructions);
    assert_ok(send_text("unseen"));
    assert_counters(own(client), .instructions = 5);
    assert_counters(total(client, false), .messages_sent = 1, .bytes_sent = 7);
    assert_false(client->counts_instructions);
}

static void the_cu_can_neither_stop_nor_reset_the_total(void **state)
{
    total(client, true);
    client->executed = 1;
    set(client, COUNTERS_START);
    client->executed = 20;
    assert_ok(transfer(DTU_READ, 8));
    assert_counters(own(client), .instructions = 20, .bytes_read = 8);
    set(client, COUNTERS_RESET);
    client->executed = 300;

    assert_counters(own(client), 0);
    assert_counters(total(client, false), .instructions = 321, .bytes_read = 8);
    assert_status(run(client, DTU_SET_COUNTERS, COUNTERS_RESET + 1),
                  ERR_UNKNOWN_COMMAND);
}

static void counters_move_with_the_vpe_and_leave_nothing(void **state)
{
    RigElement *spare = rig_add(MEMORY_SIZE, ENDPOINTS, HEADERS);
    DtuExternal swap = { .swap.context = DTU_FIRST_CONTEXT };

    rig_add(MEMORY_SIZE, 0, 0);
    set(client, COUNTERS_START);
    client->executed = 40;
    assert_counters(own(client), .instructions = 40);
    client->executed = 2;
    assert_ok(external(client, EXTERNAL_EVICT, (DtuExternal){ 0 }));
    assert_ok(external(client, EXTERNAL_SAVE, swap));
    assert_false(client->counts_instructions);
    assert_counters(REGISTERS(client)->counters, 0);
    assert_counters(own(client), 0);

    assert_ok(external(spare, EXTERNAL_RESTORE, swap));
    assert_true(spare->counts_instructions);
    spare->executed = 100;
    assert_counters(own(spare), .instructions = 142);

    assert_ok(external(spare, EXTERNAL_RESET, (DtuExternal){ .vpe = 9 }));
    assert_false(spare->counts_instructions);
    assert_counters(own(spare), 0);
}

static void a_board_without_counters_refuses(void **state)
{
    rig.lacks_counters = true;
    assert_status(run(client, DTU_SET_COUNTERS, COUNTERS_START),
                  ERR_NO_COUNTERS);
    assert_status(run(client, DTU_READ_COUNTERS, 0), ERR_NO_COUNTERS);
    assert_status(external(client, EXTERNAL_COUNT, (DtuExternal){ .watch = 1 }),
                  ERR_NO_COUNTERS);
    assert_false(client->counts_instructions);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_message_counts_at_both_ends_unless_refused),
        TEST(a_transfer_counts_at_its_origin_however_it_is_split),
        TEST(the_cu_counts_only_while_somebody_wants_it),
        TEST(the_cu_can_neither_stop_nor_reset_the_total),
        TEST(counters_move_with_the_vpe_and_leave_nothing),
        TEST(a_board_without_counters_refuses),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
