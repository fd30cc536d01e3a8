/*
 * For native benchmarks: regions of --stats, and calls that must succeed
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_REGION_H
#define BENCH_REGION_H

#include "abi/error.h"

/* Ends the program unless a step went right, and says why not. */
void expect_done(Status status, const char *step);

/* These end the program if they fail. */
void region_begin(const char *name);
void region_end(const char *name);

/* Once more comes first, to activate gates and bring in code, and is left out.
 */
void region_repeat(const char *name, void (*operation)(void), long times);

#endif
