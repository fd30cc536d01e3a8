/*
 * The round trip that the benchmarks measure: a word, sent and taken back
 *
 * These are inline, so that no figure includes a call of them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_ECHO_H
#define BENCH_ECHO_H

#include "skerry/clock.h"
#include "skerry/gate.h"
#include "tests/bench/expect.h"

typedef unsigned long EchoWord;

/* Each word is new, so that an old answer cannot pass for this one. */
static inline void echo_round_trip(SendGate *gate)
{
    static EchoWord sent;
    EchoWord answer;

    sent++;
    expect(send_gate_call(gate, &sent, sizeof(sent), &answer, sizeof(answer),
                          NULL) == ERR_NONE &&
               answer == sent,
           "a round trip");
}

/* For a child in place of echo-server: answers on a ReceiveGate for ever. */
static inline int echo_answer(void *requests)
{
    Message message;

    while (receive_gate_receive(requests, &message, NO_TIME_LIMIT) ==
               ERR_NONE &&
           message_reply(&message, message.data, message.size) == ERR_NONE) {
    }
    return 1;
}

#endif
