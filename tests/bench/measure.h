/*
 * Repeats an operation between two lines of output, which the host times
 *
 * In measure(), the guest's clock only decides when to stop.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

/* Returns how many units of work it did: round trips, bytes. */
typedef unsigned long Operation(void);

/*
 * Warms up, prints "start", works for about as many milliseconds as `duration`
 * says, and prints "stop UNITS".
 */
void measure(Operation *operation, const char *duration);

/* The two lines alone, for work of a fixed amount */
void measure_start(void);
void measure_stop(unsigned long units);

/*
 * Prints the nanoseconds that `work` takes. With --seed 0 those are the
 * instructions of all cores, as long as they do not all sleep.
 */
void measure_instructions(void (*work)(void));

#endif
