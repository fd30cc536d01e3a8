/*
 * For native benchmarks: regions of --stats, and calls that must succeed
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/region.h"

#include <stdio.h>
#include <stdlib.h>

#include "skerry/syscall.h"
#include "skerry/trace.h"

void expect_done(Status status, const char *step)
{
    if (status != ERR_NONE) {
        fprintf(stderr, "failed: %s: %s\n", step, status_text(status));
        exit(EXIT_FAILURE);
    }
}

void region_begin(const char *name)
{
    expect_done(trace_region_begin(name), "beginning a region");
}

void region_end(const char *name)
{
    expect_done(trace_region_end(name), "ending a region");
}

void region_repeat(const char *name, void (*operation)(void), long times)
{
    operation();
    region_begin(name);
    while (times-- > 0) {
        operation();
    }
    region_end(name);
}
