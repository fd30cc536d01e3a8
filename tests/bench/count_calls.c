/*
 * count-calls SERVER ROUND-TRIPS: talks to echo-server, which is the VPE with
 * the id SERVER, and prints how often the kernel heard of either meanwhile
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "skerry/session.h"
#include "skerry/syscall.h"
#include "skerry/vpe.h"
#include "tests/bench/echo.h"
#include "tests/bench/expect.h"

/* Now and then both sleep, for much longer than the kernel's idle delay. */
#define ROUND_TRIPS_PER_PAUSE 100
#define PAUSE_MICROSECONDS 2000

static Session session;

static void talk(unsigned long round_trips)
{
    for (unsigned long sent = 0; sent < round_trips; sent++) {
        echo_round_trip(&session.gate);
        if (sent % ROUND_TRIPS_PER_PAUSE == 0) {
            usleep(PAUSE_MICROSECONDS);
        }
    }
}

static uint64_t calls_and_reports(uint64_t id)
{
    ScheduleInfo info;

    expect(SYSCALL_QUERY(list_schedule, &info, .quota = SEL_QUOTA, .id = id) ==
               ERR_NONE,
           "asking the kernel");
    return info.calls + info.reports;
}

static uint64_t count_while_talking(uint64_t server, unsigned long round_trips)
{
    uint64_t before = calls_and_reports(server);
    uint64_t after;

    before += calls_and_reports(vpe_own_id());
    talk(round_trips);
    after = calls_and_reports(vpe_own_id());
    after += calls_and_reports(server);

    /* Of the two calls that read our own count, one is between the readings. */
    return after - before - 1;
}

int main(int argc, char **argv)
{
    expect(argc == 3, "usage: count-calls SERVER ROUND-TRIPS");
    expect_done(session_open(&session, "echo", NULL), "connecting");

    uint64_t server = strtoul(argv[1], NULL, 10);

    /* The first round trip activates the gates, and touches the pages. */
    count_while_talking(server, 1);
    printf("%lu\n", count_while_talking(server, strtoul(argv[2], NULL, 10)));
    return 0;
}
