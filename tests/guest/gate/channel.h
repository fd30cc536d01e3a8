/*
 * One channel that carries numbers, for the cases about gates
 *
 * A VPE can send to itself, so most cases play both sides, in a fixed order.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_GATE_CHANNEL_H
#define TESTS_GUEST_GATE_CHANNEL_H

#include "skerry/request.h"
#include "tests/guest/children.h"

extern ReceiveGate receiver;
extern SendGate sender; /* its label is 7 */

/* A request for a number */
typedef struct Question {
    Request request;
    uint64_t answer;
} Question;

/* The first leaves the receiver for a child to activate. */
void open_channel(unsigned slots, unsigned credits);
void open_own_channel(unsigned slots, unsigned credits);
void close_channel(void);

Status ask(Question *question, SendGate *gate, uint64_t number);
uint64_t call(SendGate *gate, uint64_t number);

Message receive(void);
uint64_t number_in(Message message);
Status answer(Message message, uint64_t number);

/* Runs a clone that has the receiver. */
void start_receiver(Vpe *child, VpeFunction *function);

/* For such a clone: each answers with the number plus the label. */
_Noreturn int add_label(void *argument);
int add_label_late(void *argument);

/* For a clone that has the sender: asks 1, and exits with the answer. */
int call_once(void *argument);

#endif
