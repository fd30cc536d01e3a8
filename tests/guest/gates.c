/*
 * Gates, requests and endpoint multiplexing, and the hazards of messages
 *
 * A VPE can send to itself, so most cases play both sides, in a fixed order.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "abi/helper.h"
#include "skerry/dtu.h"
#include "skerry/request.h"
#include "tests/guest/children.h"

#define MORE_THAN_ENDPOINTS (DTU_MAX_ENDPOINTS + 6)

static ReceiveGate receiver;
static SendGate sender;

/* A request for a number */
typedef struct Question {
    Request request;
    uint64_t answer;
} Question;

static void connect(unsigned slots, unsigned credits)
{
    CHECK_OK(receive_gate_create(&receiver, slots, sizeof(uint64_t)));
    CHECK_OK(send_gate_create(&sender, &receiver, 7, credits));
}

static void connect_to_self(unsigned slots, unsigned credits)
{
    connect(slots, credits);
    CHECK_OK(receive_gate_activate(&receiver));
}

static void disconnect(void)
{
    send_gate_destroy(&sender);
    receive_gate_destroy(&receiver);
}

static Status ask(Question *question, SendGate *gate, uint64_t number)
{
    question->request = (Request){ .reply = &question->answer,
                                   .capacity = sizeof(question->answer) };
    return request_send(&question->request, gate, &number, sizeof(number));
}

static Message receive(void)
{
    Message message;

    CHECK_OK(receive_gate_receive(&receiver, &message, NO_TIME_LIMIT));
    return message;
}

static uint64_t number_in(Message message)
{
    CHECK_EQUAL(message.size, sizeof(uint64_t));
    return *(uint64_t *)message.data;
}

static Status answer(Message message, uint64_t number)
{
    return message_reply(&message, &number, sizeof(number));
}

static uint64_t call(SendGate *gate, uint64_t number)
{
    CHECK_OK(send_gate_call(gate, &number, sizeof(number), &number,
                            sizeof(number), NULL));
    return number;
}

static _Noreturn int add_label(void *argument)
{
    for (;;) {
        Message message = receive();

        CHECK_OK(answer(message, number_in(message) + message.label));
    }
}

static void start_receiver(Vpe *child, VpeFunction *function)
{
    create_child(child);
    CHECK_OK(vpe_delegate(child, receiver.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(child, function, NULL));
}

TEST(messages_arrive_in_order_with_their_label)
{
    Message message;

    connect_to_self(4, DTU_UNLIMITED_CREDITS);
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
    disconnect();
}

TEST(a_refused_send_costs_no_credit_and_no_slot)
{
    Question questions[2];
    char large[64] = { 0 };

    connect_to_self(1, 2);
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
    disconnect();
}

TEST(a_message_is_answered_once_and_returns_one_credit)
{
    Question questions[2];
    Message message;

    connect_to_self(4, 1);
    CHECK_OK(ask(&questions[0], &sender, 1));
    message = receive();
    CHECK_OK(answer(message, 10));
    CHECK_STATUS(answer(message, 20), ERR_BAD_MESSAGE);
    CHECK_OK(request_wait(&questions[0].request));
    CHECK_EQUAL(questions[0].answer, 10);

    CHECK_OK(ask(&questions[0], &sender, 2));
    CHECK_STATUS(ask(&questions[1], &sender, 3), ERR_NO_CREDITS);
    disconnect();
    CHECK_STATUS(questions[0].request.status, ERR_CHANNEL_LOST);
}

TEST(replies_find_their_requests_in_any_order)
{
    Question questions[3];
    Request *requests[3];
    Message messages[3];
    size_t index;

    connect_to_self(3, 3);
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
    disconnect();
}

TEST(an_abandoned_request_takes_no_other_reply)
{
    Question question;

    connect_to_self(2, 2);
    CHECK_OK(ask(&question, &sender, 1));
    request_abandon(&question.request);
    CHECK_STATUS(question.request.status, ERR_CANCELLED);
    CHECK_OK(ask(&question, &sender, 2));
    CHECK_OK(answer(receive(), 10));
    CHECK(!request_is_done(&question.request));
    CHECK_OK(answer(receive(), 20));
    CHECK_OK(request_wait(&question.request));
    CHECK_EQUAL(question.answer, 20);
    disconnect();
}

TEST(every_request_up_to_the_limit_has_room_for_its_reply)
{
    Question questions[REQUEST_LIMIT + 1];
    Message messages[REQUEST_LIMIT];

    connect_to_self(REQUEST_LIMIT + 1, REQUEST_LIMIT + 1);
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
    disconnect();
}

TEST(a_reply_of_the_wrong_size_is_refused)
{
    uint64_t words[2] = { 0 };
    size_t size;
    Vpe child;

    connect(1, 1);
    start_receiver(&child, add_label);
    CHECK_STATUS(send_gate_call(&sender, words, 8, words, 4, &size),
                 ERR_BAD_ANSWER);
    CHECK_STATUS(send_gate_call(&sender, words, 8, words, 16, NULL),
                 ERR_BAD_ANSWER);
    CHECK_OK(send_gate_call(&sender, words, 8, words, 16, &size));
    CHECK_EQUAL(size, 8);
    vpe_destroy(&child);
    disconnect();
}

static int add_label_late(void *argument)
{
    CHECK_OK(clock_sleep(MILLISECONDS));
    return add_label(argument);
}

TEST(a_sender_waits_until_the_gate_is_ready_and_for_its_credit)
{
    Question question;
    Vpe child;

    connect(1, 1);
    start_receiver(&child, add_label_late);
    CHECK_OK(ask(&question, &sender, 1));
    CHECK_EQUAL(call(&sender, 2), 9);
    CHECK_OK(question.request.status);
    CHECK_EQUAL(question.answer, 8);
    vpe_destroy(&child);
    disconnect();
}

static int receive_and_die(void *argument)
{
    return (int)number_in(receive());
}

TEST(a_call_ends_when_the_receiver_dies)
{
    uint64_t number = 5;
    Vpe child;

    connect(1, 1);
    start_receiver(&child, receive_and_die);
    CHECK_STATUS(send_gate_call(&sender, &number, 8, &number, 8, NULL),
                 ERR_CHANNEL_LOST);
    CHECK_EQUAL(finish_child(&child), 5);
    disconnect();
}

TEST(a_gate_revoked_with_unread_messages_fails_its_requests)
{
    Question question;
    Message message;

    connect_to_self(2, 2);
    CHECK_OK(ask(&question, &sender, 1));
    CHECK_OK(SYSCALL(revoke, .first = receiver.selector, .count = 1));
    CHECK(request_is_done(&question.request));
    CHECK_STATUS(question.request.status, ERR_CHANNEL_LOST);
    CHECK_STATUS(ask(&question, &sender, 1), ERR_REVOKED);
    CHECK_STATUS(receive_gate_receive(&receiver, &message, NO_TIME_LIMIT),
                 ERR_REVOKED);
    disconnect();
}

TEST(a_late_reply_gives_the_next_gate_on_the_endpoint_nothing)
{
    Question questions[2];
    Message late;

    connect_to_self(4, 1);
    CHECK_OK(ask(&questions[0], &sender, 1));
    late = receive();
    send_gate_destroy(&sender);

    CHECK_OK(send_gate_create(&sender, &receiver, 8, 1));
    CHECK_OK(ask(&questions[0], &sender, 2));
    CHECK_OK(answer(late, 10));
    CHECK(!request_is_done(&questions[0].request));
    CHECK_STATUS(ask(&questions[1], &sender, 3), ERR_NO_CREDITS);
    disconnect();
}

static int call_once(void *argument)
{
    return (int)call(&sender, 1);
}

TEST(a_reply_to_the_dead_does_not_reach_the_next_vpe_on_their_pe)
{
    Message message;
    Vpe first;
    Vpe second;

    connect_to_self(1, 1);
    create_child(&first);
    CHECK_OK(vpe_delegate(&first, sender.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(&first, call_once, NULL));
    message = receive();
    vpe_destroy(&first);
    CHECK_OK(vpe_create(&second, "second", SEL_QUOTA,
                        &(Placement){ PE_KINDS_X86, PE_ANY, first.info.pe }));
    CHECK_STATUS(answer(message, 1), ERR_WRONG_VPE);
    vpe_destroy(&second);
    disconnect();
}

TEST(a_send_gate_that_was_used_can_be_passed_on)
{
    Question question;
    Vpe child;

    connect_to_self(1, 1);
    CHECK_OK(ask(&question, &sender, 1));
    CHECK_OK(answer(receive(), 2));
    CHECK_OK(request_wait(&question.request));
    create_child(&child);
    CHECK_OK(vpe_delegate(&child, sender.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(&child, call_once, NULL));
    CHECK_OK(answer(receive(), 42));
    CHECK_EQUAL(finish_child(&child), 42);
    disconnect();
}

TEST(memory_is_reached_within_its_bounds_and_rights)
{
    MemoryGate whole;
    MemoryGate part;
    char text[8];

    CHECK_OK(memory_gate_create(&whole, 8192, READ_WRITE));
    CHECK_OK(memory_gate_write(&whole, 4096, "abcdefg", 8));
    CHECK_OK(memory_gate_derive(&part, &whole, 4098, 6, RIGHT_READ));
    CHECK_OK(memory_gate_read(&part, 0, text, 6));
    CHECK_STRING(text, "cdefg");
    CHECK_STATUS(memory_gate_read(&part, 1, text, 6), ERR_OUT_OF_BOUNDS);
    CHECK_STATUS(memory_gate_read(&part, UINT64_MAX, text, 2),
                 ERR_OUT_OF_BOUNDS);
    CHECK_STATUS(memory_gate_write(&part, 0, text, 1), ERR_NOT_WRITABLE);
    CHECK_OK(memory_gate_clear(&whole, 4100, 1));
    CHECK_OK(memory_gate_read(&part, 0, text, 6));
    CHECK_STRING(text, "cd");
    memory_gate_destroy(&whole);
    CHECK_STATUS(memory_gate_read(&part, 0, text, 1), ERR_REVOKED);
    memory_gate_destroy(&part);
}

TEST(more_gates_than_endpoints_all_work)
{
    static MemoryGate memories[MORE_THAN_ENDPOINTS];
    static SendGate senders[MORE_THAN_ENDPOINTS];
    Vpe child;

    connect(1, 1);
    start_receiver(&child, add_label);
    for (uint64_t i = 0; i < MORE_THAN_ENDPOINTS; i++) {
        CHECK_OK(send_gate_create(&senders[i], &receiver, i, 1));
        CHECK_OK(memory_gate_create(&memories[i], 8, READ_WRITE));
        CHECK_OK(memory_gate_write(&memories[i], 0, &i, 8));
    }
    for (unsigned step = 0; step < 3 * MORE_THAN_ENDPOINTS; step++) {
        unsigned i = step * 3 % MORE_THAN_ENDPOINTS;
        uint64_t number;

        CHECK_OK(memory_gate_read(&memories[i], 0, &number, 8));
        CHECK_EQUAL(call(&senders[i], number), 2 * i);
    }
    for (unsigned i = 0; i < MORE_THAN_ENDPOINTS; i++) {
        send_gate_destroy(&senders[i]);
        memory_gate_destroy(&memories[i]);
    }
    vpe_destroy(&child);
    disconnect();
}

TEST(an_endpoint_with_a_reply_due_is_never_taken)
{
    unsigned reserved[DTU_MAX_ENDPOINTS];
    unsigned count = 0;
    Question questions[2];
    MemoryGate memory;
    SendGate other;

    connect_to_self(2, 1);
    CHECK_OK(send_gate_create(&other, &receiver, 8, 1));
    CHECK_OK(memory_gate_create(&memory, 8, READ_WRITE));
    while (endpoint_reserve(&reserved[count]) == ERR_NONE) {
        count++;
    }
    CHECK_OK(ask(&questions[0], &sender, 1));
    CHECK_OK(ask(&questions[1], &other, 2));
    CHECK_STATUS(memory_gate_clear(&memory, 0, 8), ERR_NO_FREE_ENDPOINT);
    CHECK_OK(answer(receive(), 10));
    CHECK_OK(memory_gate_clear(&memory, 0, 8));
    CHECK_OK(answer(receive(), 20));
    CHECK_OK(request_wait(&questions[1].request));
    CHECK_EQUAL(questions[0].answer + questions[1].answer, 30);

    while (count > 0) {
        endpoint_release(reserved[--count]);
    }
    memory_gate_destroy(&memory);
    send_gate_destroy(&other);
    disconnect();
}

TEST(a_gate_recovers_from_the_loss_of_its_endpoint)
{
    MemoryGate memory;
    MemoryGate copy;

    CHECK_OK(memory_gate_create(&memory, 8, READ_WRITE));
    copy = memory;
    CHECK_OK(memory_gate_clear(&memory, 0, 8));
    CHECK_OK(
        SYSCALL(deactivate, .target = SEL_VPE, .endpoint = memory.endpoint));
    CHECK_OK(memory_gate_clear(&memory, 0, 8));
    CHECK_OK(memory_gate_clear(&copy, 0, 8));
    CHECK_EQUAL(copy.endpoint, memory.endpoint);
    memory_gate_destroy(&memory);
}

static uint64_t take_interrupts(void)
{
    HelperPage *page = (HelperPage *)LAYOUT_HELPER_PAGE;

    return __atomic_exchange_n(&page->interrupts, 0, __ATOMIC_SEQ_CST);
}

static uint64_t spin_until_interrupted(void)
{
    uint64_t causes;

    while (!(causes = take_interrupts())) {
    }
    return causes;
}

TEST(the_timer_interrupts_a_busy_core)
{
    dtu_set_timer(50 * MICROSECONDS);
    CHECK_EQUAL(spin_until_interrupted(), DTU_CAUSE_TIMER);
}

TEST(the_timer_interrupts_a_sleep)
{
    Status status;

    /* On a slow host the timer may be over before the sleep has begun. */
    do {
        dtu_set_timer(2 * MILLISECONDS);
        status = clock_sleep(200 * MILLISECONDS);
        CHECK_EQUAL(spin_until_interrupted(), DTU_CAUSE_TIMER);
    } while (status == ERR_NONE);
    CHECK_STATUS(status, ERR_INTERRUPTED);
}

TEST(a_call_outlasts_an_interrupt)
{
    Vpe child;

    connect(1, 1);
    start_receiver(&child, add_label_late);
    dtu_set_timer(500 * MICROSECONDS);
    CHECK_EQUAL(call(&sender, 1), 8);
    CHECK_EQUAL(spin_until_interrupted(), DTU_CAUSE_TIMER);
    vpe_destroy(&child);
    disconnect();
}

TEST(a_message_interrupts_a_busy_core)
{
    Vpe child;

    connect_to_self(1, 1);
    CHECK_OK(dtu_set_interrupts(1ULL << receiver.endpoint));
    create_child(&child);
    CHECK_OK(vpe_delegate(&child, sender.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(&child, call_once, NULL));
    CHECK_EQUAL(spin_until_interrupted(), DTU_CAUSE_MESSAGE);
    CHECK_OK(dtu_set_interrupts(0));
    CHECK_OK(answer(receive(), 3));
    CHECK_EQUAL(finish_child(&child), 3);
    disconnect();
}
