/*
 * echo-client MILLISECONDS: passes a word to echo-server and takes it back
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/session.h"
#include "tests/bench/measure.h"

static Session session;

static unsigned long round_trip(void)
{
    static unsigned long sent;
    unsigned long answer;

    sent++;
    expect(send_gate_call(&session.gate, &sent, sizeof(sent), &answer,
                          sizeof(answer), NULL) == ERR_NONE &&
               answer == sent,
           "a round trip");
    return 1;
}

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: echo-client MILLISECONDS");
    expect(session_open(&session, "echo", NULL) == ERR_NONE, "connecting");
    measure(round_trip, argv[1]);
    return 0;
}
