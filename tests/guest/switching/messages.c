/*
 * Messages and replies to VPEs that are not on their PEs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/switching/traffic.h"

#define SENDERS 3

/* All are on one PE but the last, so both ends are suspended at times. */
static void check_traffic(Traffic *traffic, Role *role, uint64_t messages)
{
    Actor *server = actor_start(0, MIDDLE, receiver, (uintptr_t)traffic);
    Actor *clients[SENDERS];
    uint64_t sent = 0;
    uint64_t forwards = 0;

    for (unsigned i = 0; i < SENDERS; i++) {
        traffic_add_sender(traffic, i);
        clients[i] = actor_create(i == SENDERS - 1, MIDDLE);
        actor_load(clients[i], role, (uintptr_t)traffic);
    }
    for (unsigned i = 0; i < SENDERS; i++) {
        CHECK_OK(vpe_start(&clients[i]->vpe));
    }
    AWAIT(progress_of(clients[0]) >= messages);
    call_cut();
    for (unsigned i = 0; i < SENDERS; i++) {
        forwards += actor_finish(clients[i]).forwards;
        sent += progress_of(clients[i]);
    }
    AWAIT(schedule_of(server).state == RUN_WAITING ||
          schedule_of(server).state == RUN_BLOCKED);
    AWAIT(progress_of(server) >= sent);
    CHECK_EQUAL(progress_of(server), sent);
    CHECK(forwards >= messages);
}

SCENE(messages_arrive_once_and_in_order)
{
    Traffic traffic = traffic_create(64, 64, DTU_UNLIMITED_CREDITS);

    traffic.most_turns = 2000;
    check_traffic(&traffic, sender, 50);
}

SCENE(calls_are_answered_and_their_credits_conserved)
{
    Traffic traffic = traffic_create(3 * SENDERS, 64, 3);

    check_traffic(&traffic, caller, 40);
}

SCENE(the_largest_messages_and_replies_arrive_whole)
{
    Traffic traffic = traffic_create(2 * SENDERS, LARGEST_MESSAGE, 2);

    check_traffic(&traffic, caller, 9);
}

static void expect_numbers(uintptr_t channel)
{
    ReceiveGate *gate = &((Channel *)channel)->receiver;
    Message message;

    CHECK_OK(receive_gate_activate(gate));
    for (uint64_t number = 0;; number++) {
        progress();
        CHECK_OK(receive_gate_receive(gate, &message, NO_TIME_LIMIT));
        CHECK_EQUAL(*(uint64_t *)message.data, number);
        message_drop(&message);
    }
}

static Status send_number(Channel *channel, uint64_t number)
{
    return send_gate_send(&channel->sender, &number, sizeof(number));
}

SCENE(a_send_does_not_wait_for_its_receiver_and_a_refusal_costs_nothing)
{
    Channel channel = channel_create(2, sizeof(uint64_t), 3);
    Actor *server = actor_start(0, LOW, expect_numbers, (uintptr_t)&channel);
    uint64_t forwards;
    Actor *hog;

    AWAIT(progress_of(server) == 1);
    hog = start_spinner(0, HIGH);
    forwards = own_schedule().forwards;
    CHECK_OK(send_number(&channel, 0));
    CHECK_OK(send_number(&channel, 1));
    for (unsigned i = 0; i < 4; i++) {
        CHECK_STATUS(send_number(&channel, 2), ERR_BUFFER_FULL);
    }
    CHECK(own_schedule().forwards >= forwards + 2);
    CHECK_EQUAL(schedule_of(server).state, RUN_READY);
    CHECK_EQUAL(progress_of(server), 1);

    actor_destroy(hog);
    AWAIT(progress_of(server) == 3);
    start_spinner(0, HIGH);
    CHECK_OK(send_number(&channel, 2));
    CHECK_STATUS(send_number(&channel, 3), ERR_NO_CREDITS);
    actor_set_priority(server, HIGH);
    AWAIT(progress_of(server) == 4);
}

/* The director answers. The argument's status is the one to expect. */
typedef struct Question {
    Channel channel;
    Status status;
} Question;

static void ask(uintptr_t question)
{
    Question *own = (Question *)question;
    uint64_t answer = 0;

    CHECK_STATUS(send_gate_call(&own->channel.sender, NULL, 0, &answer,
                                sizeof(answer), NULL),
                 own->status);
    CHECK_EQUAL(answer, own->status == ERR_NONE ? 42 : 0);
}

/* Returns with the asker suspended, and a hog on its PE. */
static Actor *take_question(Question *question, Message *message, Actor **hog)
{
    Actor *asker;

    question->channel = channel_create(1, 8, 1);
    asker = actor_start(0, LOW, ask, (uintptr_t)question);
    CHECK_OK(receive_gate_receive(&question->channel.receiver, message,
                                  NO_TIME_LIMIT));
    *hog = start_spinner(0, HIGH);
    return asker;
}

SCENE(a_reply_does_not_wait_for_its_receiver_and_counts_once)
{
    const uint64_t answer = 42;
    Question question = { .status = ERR_NONE };
    Message message;
    Actor *hog;
    Actor *asker = take_question(&question, &message, &hog);

    CHECK_OK(message_reply(&message, &answer, sizeof(answer)));
    CHECK_STATUS(message_reply(&message, &answer, sizeof(answer)),
                 ERR_BAD_MESSAGE);
    CHECK_EQUAL(schedule_of(asker).state, RUN_READY);
    actor_destroy(hog);
    actor_finish(asker);
}

SCENE(a_reply_to_a_vpe_that_died_while_suspended_fails)
{
    Question question = { .status = ERR_NONE };
    Message message;
    Actor *hog;

    actor_destroy(take_question(&question, &message, &hog));
    actor_destroy(hog);
    hog = start_spinner(0, HIGH);
    CHECK_STATUS(message_reply(&message, NULL, 0), ERR_WRONG_VPE);
    await_progress(hog, 2);
}

SCENE(a_suspended_caller_learns_that_its_channel_is_lost)
{
    Question question = { .status = ERR_CHANNEL_LOST };
    Message message;
    Actor *hog;
    Actor *asker = take_question(&question, &message, &hog);

    CHECK_OK(
        SYSCALL(revoke, .first = question.channel.sender.selector, .count = 1));
    actor_destroy(hog);
    actor_finish(asker);
}

static void send_untouched_pages(uintptr_t channel)
{
    void *pages = fresh_pages(LARGEST_MESSAGE);

    CHECK_OK(
        send_gate_send(&((Channel *)channel)->sender, pages, LARGEST_MESSAGE));
    CHECK_STATUS(
        send_gate_send(&((Channel *)channel)->sender, (void *)UNMAPPED, 8),
        ERR_BAD_LOCAL_ADDRESS);
    CHECK_OK(send_gate_send(&((Channel *)channel)->sender, NULL, 0));
}

static void expect_zeros(uintptr_t channel)
{
    ReceiveGate *gate = &((Channel *)channel)->receiver;
    Message message;

    CHECK_OK(receive_gate_receive(gate, &message, NO_TIME_LIMIT));
    CHECK_EQUAL(message.size, LARGEST_MESSAGE);
    for (size_t i = 0; i < LARGEST_MESSAGE / sizeof(uint64_t); i++) {
        CHECK(((const uint64_t *)message.data)[i] == 0);
    }
    CHECK_OK(receive_gate_receive(gate, &message, NO_TIME_LIMIT));
    CHECK_EQUAL(message.size, 0);
}

SCENE(a_forwarded_message_may_fault_at_its_sender)
{
    Channel channel = channel_create(2, LARGEST_MESSAGE, 2);
    Actor *server = actor_start(0, LOW, expect_zeros, (uintptr_t)&channel);

    actor_finish(
        actor_start(0, MIDDLE, send_untouched_pages, (uintptr_t)&channel));
    actor_finish(server);
}
