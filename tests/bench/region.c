/*
 * Regions of --stats around the work of a native benchmark
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/region.h"

#include "skerry/trace.h"
#include "tests/bench/measure.h"

void region_begin(const char *name)
{
    expect(trace_region_begin(name) == ERR_NONE, "beginning a region");
}

void region_end(const char *name)
{
    expect(trace_region_end(name) == ERR_NONE, "ending a region");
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
