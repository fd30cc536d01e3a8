/*
 * share-core ROUNDS: two programs compute one after the other, then at once
 *
 * It is meant for one core and --seed 0, where the clock counts the
 * instructions of all cores (thesis 7.7.2). For each way it prints the
 * nanoseconds and how often the programs were suspended.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <stdlib.h>

#include "skerry/clock.h"
#include "skerry/schedule.h"
#include "skerry/vpe.h"
#include "tests/bench/compute.h"
#include "tests/bench/expect.h"

#define PROGRAMS 2

static unsigned long rounds;

static int run_rounds(void *argument)
{
    return compute(rounds);
}

static void prepare(Vpe *vpe)
{
    expect(vpe_create(vpe, "compute", SEL_QUOTA, NULL) == ERR_NONE &&
               vpe_load_clone(vpe, run_rounds, NULL) == ERR_NONE,
           "creating a program");
}

static void await(Vpe *vpe)
{
    expect(vpe_wait(vpe) == ERR_NONE && vpe_exit_status(&vpe->info.exit) == 0,
           "computing");
}

static uint64_t count_switches(const Vpe *vpe)
{
    ScheduleInfo info;

    expect_done(schedule_inspect(vpe->selector, &info), "counting switches");
    return info.switches;
}

static void run(const char *name, bool is_at_once)
{
    Vpe vpes[PROGRAMS];
    uint64_t switches = 0;

    for (unsigned i = 0; i < PROGRAMS; i++) {
        prepare(&vpes[i]);
    }

    uint64_t begin = clock_now();

    for (unsigned i = 0; i < PROGRAMS; i++) {
        expect(vpe_start(&vpes[i]) == ERR_NONE, "starting a program");
        if (!is_at_once) {
            await(&vpes[i]);
        }
    }
    for (unsigned i = 0; is_at_once && i < PROGRAMS; i++) {
        await(&vpes[i]);
    }

    uint64_t duration = clock_now() - begin;

    for (unsigned i = 0; i < PROGRAMS; i++) {
        switches += count_switches(&vpes[i]);
        vpe_destroy(&vpes[i]);
    }
    printf("%s %lu %lu\n", name, duration, switches);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: share-core ROUNDS");
    rounds = 1;
    run("warm-up", false);
    rounds = strtoul(argv[1], NULL, 10);
    run("in-turn", false);
    run("at-once", true);
    return 0;
}
