/*
 * The regions of --stats, for native benchmarks
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/region.h"

#include "skerry/trace.h"
#include "tests/bench/expect.h"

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
