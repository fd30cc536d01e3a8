/*
 * Counts two regions of --stats itself, and prints "NAME INSTRUCTIONS" for each
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "skerry/counters.h"
#include "skerry/trace.h"

#define SIZE (4 << 20)

static void idle(void)
{
}

/* Page faults, string instructions, Linux's system calls and switches */
static void busy(void)
{
    static char *volatile memory;

    memory = malloc(SIZE);
    memset(memory, 1, SIZE);
    usleep(1000);
    free(memory);
}

static void count(const char *name, void (*volatile work)(void))
{
    PerfCounters counters = { 0 };

    counters_reset();
    counters_start();
    (void)trace_region_begin(name);
    work();
    (void)trace_region_end(name);
    counters_stop();
    (void)counters_read(&counters);
    printf("%s %lu\n", name,
           counters.instructions + counters.helper_instructions);
}

int main(void)
{
    static void (*volatile call)(const char *, void (*)(void)) = count;

    call("warm", busy);
    call("idle", idle);
    call("busy", busy);
    return 0;
}
