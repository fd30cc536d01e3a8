/*
 * Messages and requests, and their hazards
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/gate/channel.h"

TEST(messages_arrive_in_order_with_their_label)
{
    Message message;

    open_own_channel(4, DTU_UNLIMITED_CREDITS);
    CHECK_STATUS(receive_gate_fetch(&receiver, &message), ERR_NO_MESSAGE);
    for (uint64_t number = 0; number < 4; number++) {
        CHECK_OK(send_gate_send(&sender, &number, sizeof(number)));
    }
    for (uint64_t number = 0; number < 4; number++) {
        CHECK_OK(receive_gate_fetch(&receiver, &message));
        CHECK_EQUAL(message.label, 7);
        CHECK_EQUAL(number_in(message), number);
        CHECK_STATUS(answer(message, 0), ERR_NO_REPLY_WANTED);
    }
    CHECK_STATUS(receive_gate_receive(&receiver, &message, MICROSECONDS),
                 ERR_TIMED_OUT);
    close_channel();
}

TEST(a_refused_send_costs_no_credit_and_no_slot)
{
    Question questions[2];
    char large[64] = { 0 };

    open_own_channel(1, 2);
    CHECK_STATUS(send_gate_send(&sender, large, sizeof(large)),
                 ERR_MESSAGE_TOO_LARGE);
    CHECK_STATUS(send_gate_send(&sender, (void *)LAYOUT_MAX_SCRATCHPAD, 8),
                 ERR_BAD_LOCAL_ADDRESS);
    for (unsigned round = 0; round < 4; round++) {
        CHECK_OK(ask(&questions[0], &sender, round));
        CHECK_STATUS(ask(&questions[1], &sender, 0), ERR_BUFFER_FULL);
        CHECK_OK(answer(receive(), round));
        CHECK_OK(request_wait(&questions[0].request));
    }
    close_channel();
}

TEST(a_message_is_answered_once_and_returns_one_credit)
{
    Question questions[2];
    Message message;

    open_own_channel(4, 1);
    CHECK_OK(ask(&questions[0], &sender, 1));
    message = receive();
    CHECK_OK(answer(message, 10));
    CHECK_STATUS(answer(message, 20), ERR_BAD_MESSAGE);
    CHECK_OK(request_wait(&questions[0].request));
    CHECK_EQUAL(questions[0].answer, 10);

    CHECK_OK(ask(&questions[0], &sender, 2));
    CHECK_STATUS(ask(&questions[1], &sender, 3), ERR_NO_CREDITS);
    close_channel();
    CHECK_STATUS(questions[0].request.status, ERR_CHANNEL_LOST);
}

TEST(replies_find_their_requests_in_any_order)
{
    Question questions[3];
    Request *requests[3];
    Message messages[3];
    size_t index;

    open_own_channel(3, 3);
    for (unsigned i = 0; i < 3; i++) {
        CHECK_OK(ask(&questions[i], &sender, i));
        requests[i] = &questions[i].request;
        messages[i] = receive();
    }
    CHECK_STATUS(request_wait_any(requests, 3, MICROSECONDS, &index),
                 ERR_TIMED_OUT);
    for (unsigned i = 3; i-- > 0;) {
        CHECK(!request_is_done(requests[i]));
        CHECK_OK(answer(messages[i], 100 + i));
        CHECK_OK(request_wait_any(requests, 3, NO_TIME_LIMIT, &index));
        CHECK_EQUAL(index, i);
        CHECK_EQUAL(questions[i].answer, 100 + i);
        requests[i] = NULL;
    }
    close_channel();
}

TEST(an_abandoned_request_takes_no_other_reply)
{
    Question question;

    open_own_channel(2, 2);
    CHECK_OK(ask(&question, &sender, 1));
    request_abandon(&question.request);
    CHECK_STATUS(question.request.status, ERR_CANCELLED);
    CHECK_OK(ask(&question, &sender, 2));
    CHECK_OK(answer(receive(), 10));
    CHECK(!request_is_done(&question.request));
    CHECK_OK(answer(receive(), 20));
    CHECK_OK(request_wait(&question.request));
    CHECK_EQUAL(question.answer, 20);
    close_channel();
}

TEST(every_request_up_to_the_limit_has_room_for_its_reply)
{
    Question questions[REQUEST_LIMIT + 1];
    Message messages[REQUEST_LIMIT];

    open_own_channel(REQUEST_LIMIT + 1, REQUEST_LIMIT + 1);
    for (unsigned i = 0; i < REQUEST_LIMIT; i++) {
        CHECK_OK(ask(&questions[i], &sender, i));
        CHECK_OK(receive_gate_fetch(&receiver, &messages[i]));
    }
    CHECK_STATUS(ask(&questions[REQUEST_LIMIT], &sender, 0),
                 ERR_TOO_MANY_REQUESTS);
    for (unsigned i = 0; i < REQUEST_LIMIT; i++) {
        CHECK_OK(answer(messages[i], i));
    }
    CHECK_OK(SYSCALL(noop));
    for (unsigned i = 0; i < REQUEST_LIMIT; i++) {
        CHECK_OK(request_wait(&questions[i].request));
        CHECK_EQUAL(questions[i].answer, i);
    }
    close_channel();
}

TEST(a_reply_of_the_wrong_size_is_refused)
{
    uint64_t words[2] = { 0 };
    size_t size;
    Vpe child;

    open_channel(1, 1);
    start_receiver(&child, add_label);
    CHECK_STATUS(send_gate_call(&sender, words, 8, words, 4, &size),
                 ERR_BAD_ANSWER);
    CHECK_STATUS(send_gate_call(&sender, words, 8, words, 16, NULL),
                 ERR_BAD_ANSWER);
    CHECK_OK(send_gate_call(&sender, words, 8, words, 16, &size));
    CHECK_EQUAL(size, 8);
    vpe_destroy(&child);
    close_channel();
}

TEST(a_sender_waits_until_the_gate_is_ready_and_for_its_credit)
{
    Question question;
    Vpe child;

    open_channel(1, 1);
    start_receiver(&child, add_label_late);
    CHECK_OK(ask(&question, &sender, 1));
    CHECK_EQUAL(call(&sender, 2), 9);
    CHECK_OK(question.request.status);
    CHECK_EQUAL(question.answer, 8);
    vpe_destroy(&child);
    close_channel();
}

static int receive_and_die(void *argument)
{
    return (int)number_in(receive());
}

TEST(a_call_ends_when_the_receiver_dies)
{
    uint64_t number = 5;
    Vpe child;

    open_channel(1, 1);
    start_receiver(&child, receive_and_die);
    CHECK_STATUS(send_gate_call(&sender, &number, 8, &number, 8, NULL),
                 ERR_CHANNEL_LOST);
    CHECK_EQUAL(finish_child(&child), 5);
    close_channel();
}

TEST(a_gate_revoked_with_unread_messages_fails_its_requests)
{
    Question question;
    Message message;

    open_own_channel(2, 2);
    CHECK_OK(ask(&question, &sender, 1));
    CHECK_OK(SYSCALL(revoke, .first = receiver.selector, .count = 1));
    CHECK(request_is_done(&question.request));
    CHECK_STATUS(question.request.status, ERR_CHANNEL_LOST);
    CHECK_STATUS(ask(&question, &sender, 1), ERR_REVOKED);
    CHECK_STATUS(receive_gate_receive(&receiver, &message, NO_TIME_LIMIT),
                 ERR_REVOKED);
    close_channel();
}

TEST(a_late_reply_gives_the_next_gate_on_the_endpoint_nothing)
{
    Question questions[2];
    Message late;

    open_own_channel(4, 1);
    CHECK_OK(ask(&questions[0], &sender, 1));
    late = receive();
    send_gate_destroy(&sender);

    CHECK_OK(send_gate_create(&sender, &receiver, 8, 1));
    CHECK_OK(ask(&questions[0], &sender, 2));
    CHECK_OK(answer(late, 10));
    CHECK(!request_is_done(&questions[0].request));
    CHECK_STATUS(ask(&questions[1], &sender, 3), ERR_NO_CREDITS);
    close_channel();
}

TEST(a_reply_to_the_dead_does_not_reach_the_next_vpe_on_their_pe)
{
    Message message;
    Vpe first;
    Vpe second;

    open_own_channel(1, 1);
    create_child(&first);
    CHECK_OK(vpe_delegate(&first, sender.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(&first, call_once, NULL));
    message = receive();
    vpe_destroy(&first);
    CHECK_OK(vpe_create(&second, "second", SEL_QUOTA,
                        &(Placement){ PE_KINDS_X86, PE_ANY, first.info.pe }));
    CHECK_STATUS(answer(message, 1), ERR_WRONG_VPE);
    vpe_destroy(&second);
    close_channel();
}

TEST(a_send_gate_that_was_used_can_be_passed_on)
{
    Question question;
    Vpe child;

    open_own_channel(1, 1);
    CHECK_OK(ask(&question, &sender, 1));
    CHECK_OK(answer(receive(), 2));
    CHECK_OK(request_wait(&question.request));
    create_child(&child);
    CHECK_OK(vpe_delegate(&child, sender.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(&child, call_once, NULL));
    CHECK_OK(answer(receive(), 42));
    CHECK_EQUAL(finish_child(&child), 42);
    close_channel();
}
