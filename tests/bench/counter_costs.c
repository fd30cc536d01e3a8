/*
 * counter-costs: prints what each way to the counters costs, as "NAME COST"
 *
 * With --seed 0 the clock counts the instructions of all cores, so a cost has
 * the kernel's too. It also has the caller's `call`, and its arguments.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "skerry/clock.h"
#include "skerry/counters.h"
#include "skerry/dtu.h"
#include "skerry/syscall.h"
#include "tests/bench/expect.h"
#include "util/doorbell.h"

#define TRIES 8

/* The least of some tries, since the first have page faults */
#define MEASURE(cost, before, statement, after)       \
    do {                                              \
        (cost) = UINT64_MAX;                          \
        for (unsigned i = 0; i < TRIES; i++) {        \
            before;                                   \
            uint64_t start = clock_now();             \
            statement;                                \
            uint64_t spent = clock_now() - start;     \
            after;                                    \
            (cost) = spent < (cost) ? spent : (cost); \
        }                                             \
    } while (0)

#define REPORT(name, before, statement, after)       \
    do {                                             \
        uint64_t cost;                               \
        MEASURE(cost, before, statement, after);     \
        printf("%s %lu\n", name, cost - clock_cost); \
    } while (0)

#define RING(action)                     \
    doorbell_ring(DTU_PROGRAM_REGISTERS, \
                  DTU_SET_COUNTERS | (action) << DTU_ENDPOINT_SHIFT)

static PerfCounters counters;

/* What the library subtracts: the DTU's own count of an empty region */
static uint64_t empty_region(void)
{
    counters_reset();
    counters_start();
    counters_stop();
    expect(counters_read(&counters) == ERR_NONE, "reading the counters");
    return DTU_PROGRAM_REGISTERS->counters.instructions;
}

static inline void ask_kernel(void)
{
    (void)SYSCALL_QUERY(count, &counters, .vpe = SEL_VPE, .watch = true);
}

int main(void)
{
    uint64_t clock_cost;

    printf("overhead %lu\n", empty_region());
    MEASURE(clock_cost, , , );
    REPORT("command", , RING(COUNTERS_START), RING(COUNTERS_STOP));
    REPORT("start", , counters_start(), counters_stop());
    REPORT("stop", counters_start(), counters_stop(), );
    REPORT("read", counters_start(), (void)counters_read(&counters),
           counters_stop());
    REPORT("kernel", , ask_kernel(), );
    expect(counters.instructions > 0 && syscall_refusal().status == ERR_NONE,
           "asking the kernel");
    return 0;
}
