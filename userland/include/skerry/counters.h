/*
 * The caller's own performance counters (docs/counters.md)
 *
 *     counters_start();
 *     work();
 *     counters_stop();
 *     TRY(counters_read(&counters));
 *
 * Each call is one DTU command, of which the kernel sees nothing. A program
 * begins with its counters stopped and at zero, also after a fork or an exec.
 * Its threads share them.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_COUNTERS_H
#define SKERRY_COUNTERS_H

#include "abi/counters.h"
#include "abi/error.h"

/* They go on from where they were stopped. */
void counters_start(void);
void counters_stop(void);

/* Stops them, and sets them to zero. */
void counters_reset(void);

/*
 * Whether or not they run. `instructions` leaves out the calls of this header,
 * with their `call` instructions and one instruction for the argument. On a
 * board without counters this gives ERR_NO_COUNTERS, and the others do nothing.
 */
Status counters_read(PerfCounters *counters);

#endif
