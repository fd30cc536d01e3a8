/*
 * calls TIMES: empty system calls, and round trips to echo-server
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "skerry/session.h"
#include "skerry/syscall.h"
#include "tests/bench/echo.h"
#include "tests/bench/expect.h"
#include "tests/bench/region.h"

static Session echo;

static void system_call(void)
{
    expect(SYSCALL(noop) == ERR_NONE, "calling the kernel");
}

static void round_trip(void)
{
    echo_round_trip(&echo.gate);
}

int main(int argc, char **argv)
{
    long times = argc == 2 ? strtol(argv[1], NULL, 10) : 0;

    expect(times > 0, "usage: calls TIMES");
    expect_done(session_open(&echo, "echo", NULL), "connecting");
    region_repeat("system call", system_call, times);
    region_repeat("round trip", round_trip, times);
    return 0;
}
