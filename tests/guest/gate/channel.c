/*
 * One channel that carries numbers, for the cases about gates
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/gate/channel.h"

ReceiveGate receiver;
SendGate sender;

void open_channel(unsigned slots, unsigned credits)
{
    CHECK_OK(receive_gate_create(&receiver, slots, sizeof(uint64_t)));
    CHECK_OK(send_gate_create(&sender, &receiver, 7, credits));
}

void open_own_channel(unsigned slots, unsigned credits)
{
    open_channel(slots, credits);
    CHECK_OK(receive_gate_activate(&receiver));
}

void close_channel(void)
{
    send_gate_destroy(&sender);
    receive_gate_destroy(&receiver);
}

Status ask(Question *question, SendGate *gate, uint64_t number)
{
    question->request = (Request){ .reply = &question->answer,
                                   .capacity = sizeof(question->answer) };
    return request_send(&question->request, gate, &number, sizeof(number));
}

Message receive(void)
{
    Message message;

    CHECK_OK(receive_gate_receive(&receiver, &message, NO_TIME_LIMIT));
    return message;
}

uint64_t number_in(Message message)
{
    CHECK_EQUAL(message.size, sizeof(uint64_t));
    return *(uint64_t *)message.data;
}

Status answer(Message message, uint64_t number)
{
    return message_reply(&message, &number, sizeof(number));
}

uint64_t call(SendGate *gate, uint64_t number)
{
    CHECK_OK(send_gate_call(gate, &number, sizeof(number), &number,
                            sizeof(number), NULL));
    return number;
}

_Noreturn int add_label(void *argument)
{
    for (;;) {
        Message message = receive();

        CHECK_OK(answer(message, number_in(message) + message.label));
    }
}

void start_receiver(Vpe *child, VpeFunction *function)
{
    create_child(child);
    CHECK_OK(vpe_delegate(child, receiver.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(child, function, NULL));
}

int add_label_late(void *argument)
{
    CHECK_OK(clock_sleep(MILLISECONDS));
    return add_label(argument);
}

int call_once(void *argument)
{
    return (int)call(&sender, 1);
}
