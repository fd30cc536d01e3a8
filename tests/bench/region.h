/*
 * The regions of --stats, for native benchmarks
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_REGION_H
#define BENCH_REGION_H

/* These end the program if they fail. */
void region_begin(const char *name);
void region_end(const char *name);

/* One more comes before the region, to activate gates and bring in code. */
void region_repeat(const char *name, void (*operation)(void), long times);

#endif
