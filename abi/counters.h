/*
 * Performance counters (docs/counters.md)
 *
 * A DTU has two sets of them for its VPE. The CU starts, stops and resets its
 * own. The total is the kernel's to read, and nothing that the CU does lowers
 * or stops it.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_COUNTERS_H
#define ABI_COUNTERS_H

#include <stdint.h>

/* X(name, what it counts) */
/* clang-format off */
#define PERF_COUNTERS(X) \
    X(instructions, \
      "Those that the program has completed in ring 3, its library and the " \
      "POSIX layer included") \
    X(helper_instructions, \
      "Those of the other rings, and one for each exception") \
    X(messages_sent, \
      "Messages and replies that have arrived, system calls and the " \
      "helper's page faults included") \
    X(messages_received, \
      "Messages and replies that its buffers have taken, fetched or not") \
    X(bytes_sent, "The payloads of `messages_sent`") \
    X(bytes_received, "The payloads of `messages_received`") \
    X(bytes_read, "What its own `READ` commands have moved") \
    X(bytes_written, "What its own `WRITE` commands have moved")
/* clang-format on */

#define PERF_COUNTER_FIELD(name, text) uint64_t name;
typedef struct PerfCounters {
    PERF_COUNTERS(PERF_COUNTER_FIELD)
} PerfCounters;
_Static_assert(sizeof(PerfCounters) == 64, "PerfCounters has no padding");

#define PERF_COUNTER_SUM(name, text) sum->name += more->name;
static inline void perf_counters_add(PerfCounters *sum,
                                     const PerfCounters *more)
{
    PERF_COUNTERS(PERF_COUNTER_SUM)
}

/* For the DTU's SET_COUNTERS, in place of an endpoint */
typedef enum CountersAction {
    COUNTERS_STOP,
    COUNTERS_START,
    COUNTERS_RESET, /* stops them too */
} CountersAction;

#endif
