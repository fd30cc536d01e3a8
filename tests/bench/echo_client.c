/*
 * echo-client MILLISECONDS: passes a word to echo-server and takes it back
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/session.h"
#include "tests/bench/echo.h"
#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

static Session session;

static unsigned long round_trip(void)
{
    echo_round_trip(&session.gate);
    return 1;
}

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: echo-client MILLISECONDS");
    expect_done(session_open(&session, "echo", NULL), "connecting");
    measure(round_trip, argv[1]);
    return 0;
}
