/*
 * Messages, replies, labels and credits
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "fixture.h"

static void a_message_carries_the_label_of_its_endpoint(void **state)
{
    assert_ok(send_text("hello"));
    fetch(server, REQUESTS, "hello");
    assert_int_equal(fetched_header(server)->label, LABEL);
    assert_int_equal(fetched_header(server)->flags, MESSAGE_WANTS_REPLY);
    assert_status(run(server, DTU_FETCH, REQUESTS), ERR_NO_MESSAGE);
}

static void only_a_privileged_sender_is_marked_as_the_kernel(void **state)
{
    assert_ok(configure(kernel, TO_SERVER, to_server(1)));
    prepare(kernel, "order");
    REGISTERS(kernel)->reply_endpoint = DTU_NO_ENDPOINT;
    assert_ok(run(kernel, DTU_SEND, TO_SERVER));
    assert_status(reply_text(fetch(server, REQUESTS, "order"), "no"),
                  ERR_NO_REPLY_WANTED);
    assert_int_equal(((MessageHeader *)rig_at(server, BUFFER))->flags,
                     MESSAGE_FROM_KERNEL);
}

static void a_reply_brings_the_credit_back(void **state)
{
    assert_ok(send_text("one"));
    assert_ok(send_text("two"));
    assert_status(send_text("three"), ERR_NO_CREDITS);
    assert_ok(reply_text(fetch(server, REQUESTS, "one"), "uno"));
    fetch(client, REPLIES, "uno");
    assert_int_equal(fetched_header(client)->label, REPLY_LABEL);
    assert_int_equal(fetched_header(client)->flags, MESSAGE_IS_REPLY);
    assert_ok(send_text("three"));
}

static void an_ack_frees_the_slot_but_not_the_credit(void **state)
{
    assert_ok(send_text("one"));
    REGISTERS(server)->message = fetch(server, REQUESTS, "one");
    assert_ok(run(server, DTU_ACK, 0));
    assert_status(run(server, DTU_ACK, 0), ERR_BAD_MESSAGE);
    assert_int_equal(credits_left(), CREDITS - 1);
}

static void a_message_is_answered_once(void **state)
{
    MessageId message;

    assert_ok(send_text("one"));
    assert_status(reply_text(message_id(REQUESTS, 0), "early"),
                  ERR_BAD_MESSAGE);
    message = fetch(server, REQUESTS, "one");
    assert_ok(reply_text(message, "first"));
    assert_status(reply_text(message, "second"), ERR_BAD_MESSAGE);
    assert_int_equal(credits_left(), CREDITS);
}

static void a_reply_cannot_be_answered(void **state)
{
    assert_ok(send_text("one"));
    assert_ok(reply_text(fetch(server, REQUESTS, "one"), "uno"));
    REGISTERS(client)->message = fetch(client, REPLIES, "uno");
    assert_status(run(client, DTU_REPLY, 0), ERR_NO_REPLY_WANTED);
}

static void a_reply_goes_by_the_header_table_and_not_by_memory(void **state)
{
    MessageId message;

    assert_ok(send_text("one"));
    message = fetch(server, REQUESTS, "one");
    memset(rig_at(server, 0), 0xff, MEMORY_SIZE);
    assert_ok(reply_text(message, "uno"));
    fetch(client, REPLIES, "uno");
    assert_int_equal(fetched_header(client)->label, REPLY_LABEL);
}

static void messages_keep_their_order_while_replies_do_not(void **state)
{
    MessageId held;

    assert_ok(invalidate(client, TO_SERVER, false));
    assert_ok(configure(client, TO_SERVER, to_server(3)));
    assert_ok(send_text("held"));
    held = fetch(server, REQUESTS, "held");
    for (char text[] = "a"; text[0] <= 'z'; text[0]++) {
        assert_ok(send_text(text));
        assert_ok(send_text("next"));
        MessageId first = fetch(server, REQUESTS, text);

        assert_ok(reply_text(fetch(server, REQUESTS, "next"), "early"));
        assert_ok(reply_text(first, text));
        REGISTERS(client)->release = fetch(client, REPLIES, "early");
        REGISTERS(client)->release = fetch(client, REPLIES, text);
    }
    assert_ok(reply_text(held, "at last"));
    fetch(client, REPLIES, "at last");
}

static void assert_refused(Status status, Status expected)
{
    assert_status(status, expected);
    assert_int_equal(credits_left(), CREDITS);
}

static void each_refusal_at_the_sender_is_named_and_free(void **state)
{
    DtuRegisters *registers = REGISTERS(client);

    prepare(client, "x");
    assert_refused(run(client, DTU_SEND, ENDPOINTS), ERR_BAD_ENDPOINT);
    assert_refused(run(client, DTU_SEND, WINDOW), ERR_NO_SEND_ENDPOINT);
    assert_refused(run(client, DTU_FETCH, WINDOW), ERR_NO_RECEIVE_ENDPOINT);
    assert_refused(run(client, (DtuOpcode)0, 0), ERR_UNKNOWN_COMMAND);
    assert_refused(run(client, (DtuOpcode)200, 0), ERR_UNKNOWN_COMMAND);
    registers->data_size = MAX_PAYLOAD + 1;
    assert_refused(run(client, DTU_SEND, TO_SERVER), ERR_MESSAGE_TOO_LARGE);
    registers->data_size = 2;
    registers->data_address = UINT64_MAX;
    assert_refused(run(client, DTU_SEND, TO_SERVER), ERR_BAD_LOCAL_ADDRESS);
    registers->reply_endpoint = WINDOW;
    assert_refused(send_text("x"), ERR_NO_REPLY_ENDPOINT);
    registers->reply_endpoint = REPLIES;
    registers->wait_mask = 1U << WINDOW;
    assert_refused(run(client, DTU_CALL, TO_SERVER), ERR_NO_RECEIVE_ENDPOINT);
    assert_status(run(server, DTU_FETCH, REQUESTS), ERR_NO_MESSAGE);
}

static void each_refusal_at_the_receiver_is_named_and_refunded(void **state)
{
    EndpointConfig nowhere = to_server(CREDITS);
    EndpointConfig tiny = receiver(1);

    rig.latency = 5;
    tiny.receive.slot_size = sizeof(MessageHeader);
    assert_ok(invalidate(server, REQUESTS, false));
    assert_refused(send_text("x"), ERR_RECEIVER_CLOSED);
    assert_ok(configure(server, REQUESTS, tiny));
    assert_refused(send_text("x"), ERR_MESSAGE_TOO_LARGE);
    assert_ok(external(server, EXTERNAL_RESET, (DtuExternal){ .vpe = 99 }));
    assert_refused(send_text("x"), ERR_WRONG_VPE);
    nowhere.element = RIG_MAX_ELEMENTS;
    assert_ok(invalidate(client, TO_SERVER, false));
    assert_ok(configure(client, TO_SERVER, nowhere));
    assert_refused(send_text("x"), ERR_NO_ELEMENT);
}

static void a_full_buffer_is_an_error_and_takes_nothing(void **state)
{
    assert_ok(configure(client, SPARE, to_server(DTU_UNLIMITED_CREDITS)));
    prepare(client, "flood");
    for (unsigned i = 0; i < REQUEST_SLOTS; i++) {
        assert_ok(run(client, DTU_SEND, SPARE));
    }
    assert_refused(send_text("refused"), ERR_BUFFER_FULL);
    for (unsigned i = 0; i < REQUEST_SLOTS; i++) {
        REGISTERS(server)->release = fetch(server, REQUESTS, "flood");
    }
    assert_status(run(server, DTU_FETCH, REQUESTS), ERR_NO_MESSAGE);
    for (unsigned i = 0; i < REQUEST_SLOTS; i++) {
        assert_ok(run(client, DTU_SEND, SPARE));
    }
}

static void a_refused_reply_can_be_tried_again(void **state)
{
    MessageId second;

    assert_ok(invalidate(client, REPLIES, false));
    assert_ok(configure(client, REPLIES, receiver(1)));
    assert_ok(send_text("one"));
    assert_ok(send_text("two"));
    assert_ok(reply_text(fetch(server, REQUESTS, "one"), "uno"));
    second = fetch(server, REQUESTS, "two");
    assert_status(reply_text(second, "dos"), ERR_BUFFER_FULL);
    assert_int_equal(credits_left(), CREDITS - 1);
    REGISTERS(client)->message = fetch(client, REPLIES, "uno");
    assert_ok(run(client, DTU_ACK, 0));
    assert_ok(reply_text(second, "dos"));
    assert_int_equal(credits_left(), CREDITS);
}

static void a_reply_never_reaches_the_next_vpe_on_a_pe(void **state)
{
    assert_ok(send_text("one"));
    assert_ok(external(client, EXTERNAL_RESET, (DtuExternal){ .vpe = 99 }));
    assert_ok(configure(client, REPLIES, receiver(CREDITS)));
    assert_status(reply_text(fetch(server, REQUESTS, "one"), "secret"),
                  ERR_WRONG_VPE);
    assert_status(run(client, DTU_FETCH, REPLIES), ERR_NO_MESSAGE);
    assert_ok(run(server, DTU_ACK, 0));
}

static void a_rebound_endpoint_gains_nothing_from_an_old_reply(void **state)
{
    MessageId old;

    assert_ok(send_text("old"));
    old = fetch(server, REQUESTS, "old");
    assert_status(invalidate(client, TO_SERVER, false),
                  ERR_CREDITS_OUTSTANDING);
    assert_ok(invalidate(client, TO_SERVER, true));
    assert_int_equal(REGISTERS(kernel)->value, CREDITS - 1);

    assert_ok(configure(client, TO_SERVER, to_server(1)));
    assert_ok(send_text("new"));
    assert_ok(reply_text(old, "late"));
    assert_int_equal(credits_left(), 0);
    assert_status(invalidate(client, TO_SERVER, false),
                  ERR_CREDITS_OUTSTANDING);
}

static void a_round_trip_is_one_command_on_each_side(void **state)
{
    assert_status(ring(server, DTU_SLEEP, 0), ERR_BUSY);
    for (unsigned i = 0; i < 3 * REQUEST_SLOTS; i++) {
        prepare(client, "ping");
        assert_status(ring(client, DTU_CALL, TO_SERVER), ERR_BUSY);
        assert_true(client->stalled && !server->stalled);

        REGISTERS(server)->message = assert_fetched(server, "ping");
        prepare(server, "pong");
        assert_status(ring(server, DTU_REPLY_SLEEP, 0), ERR_BUSY);
        assert_true(!client->stalled && server->stalled);
        REGISTERS(client)->release = assert_fetched(client, "pong");
    }
}

static void the_reply_may_arrive_before_the_send_has_completed(void **state)
{
    rig.latency = 100;
    prepare(client, "ping");
    assert_status(ring(client, DTU_CALL, TO_SERVER), ERR_BUSY);
    assert_true(rig_tick());

    rig.latency = 0;
    assert_ok(reply_text(fetch(server, REQUESTS, "ping"), "pong"));
    assert_status(status_of(client), ERR_BUSY);
    assert_int_equal(credits_left(), CREDITS);
    assert_true(rig_tick());
    assert_fetched(client, "pong");
    assert_int_equal(credits_left(), CREDITS);
}

static void a_pe_can_send_to_itself(void **state)
{
    assert_ok(configure(server, TO_SERVER, to_server(1)));
    prepare(server, "me");
    REGISTERS(server)->reply_endpoint = REQUESTS;
    assert_ok(ring(server, DTU_CALL, TO_SERVER));
    assert_false(server->stalled);
    assert_ok(reply_text(assert_fetched(server, "me"), "myself"));
    fetch(server, REQUESTS, "myself");
}

static void a_caller_wakes_when_its_channel_is_revoked(void **state)
{
    prepare(client, "ping");
    assert_status(ring(client, DTU_CALL, TO_SERVER), ERR_BUSY);
    assert_ok(invalidate(client, TO_SERVER, true));
    assert_status(status_of(client), ERR_CHANNEL_LOST);
    assert_int_equal(REGISTERS(client)->value, 1U << TO_SERVER);
    assert_status(ring(client, DTU_SLEEP, 0), ERR_BUSY);
}

static void a_revoked_receive_endpoint_forgets_its_messages(void **state)
{
    MessageId held;

    assert_ok(send_text("held"));
    assert_ok(send_text("unread"));
    held = fetch(server, REQUESTS, "held");
    assert_ok(invalidate(server, REQUESTS, false));
    assert_status(run(server, DTU_SLEEP, 0), ERR_NO_RECEIVE_ENDPOINT);
    assert_ok(configure(server, REQUESTS, receiver(REQUEST_SLOTS)));
    assert_status(reply_text(held, "stale"), ERR_BAD_MESSAGE);
    assert_status(ring(server, DTU_SLEEP, 0), ERR_BUSY);
    assert_ok(invalidate(server, REQUESTS, false));
    assert_status(status_of(server), ERR_CHANNEL_LOST);
}

static void a_busy_endpoint_does_not_starve_another(void **state)
{
    EndpointConfig second = receiver(2);
    EndpointConfig to_second = to_server(2);
    unsigned seen = 0;

    second.receive.buffer = 2 * BUFFER;
    second.receive.first_header = REQUEST_SLOTS;
    to_second.send.endpoint = SPARE;
    assert_ok(configure(server, SPARE, second));
    assert_ok(configure(client, SPARE, to_second));
    for (unsigned i = 0; i < 2; i++) {
        assert_ok(send_text("x"));
        assert_ok(run(client, DTU_SEND, SPARE));
    }
    REGISTERS(server)->wait_mask |= 1U << SPARE;
    for (unsigned i = 0; i < 2; i++) {
        assert_ok(run(server, DTU_SLEEP, 0));
        seen |= 1U << message_endpoint(REGISTERS(server)->fetched);
    }
    assert_int_equal(seen, REGISTERS(server)->wait_mask);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_message_carries_the_label_of_its_endpoint),
        TEST(only_a_privileged_sender_is_marked_as_the_kernel),
        TEST(a_reply_brings_the_credit_back),
        TEST(an_ack_frees_the_slot_but_not_the_credit),
        TEST(a_message_is_answered_once),
        TEST(a_reply_cannot_be_answered),
        TEST(a_reply_goes_by_the_header_table_and_not_by_memory),
        TEST(messages_keep_their_order_while_replies_do_not),
        TEST(each_refusal_at_the_sender_is_named_and_free),
        TEST(each_refusal_at_the_receiver_is_named_and_refunded),
        TEST(a_full_buffer_is_an_error_and_takes_nothing),
        TEST(a_refused_reply_can_be_tried_again),
        TEST(a_reply_never_reaches_the_next_vpe_on_a_pe),
        TEST(a_rebound_endpoint_gains_nothing_from_an_old_reply),
        TEST(a_round_trip_is_one_command_on_each_side),
        TEST(the_reply_may_arrive_before_the_send_has_completed),
        TEST(a_pe_can_send_to_itself),
        TEST(a_caller_wakes_when_its_channel_is_revoked),
        TEST(a_revoked_receive_endpoint_forgets_its_messages),
        TEST(a_busy_endpoint_does_not_starve_another),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
