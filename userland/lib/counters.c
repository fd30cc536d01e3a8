/*
 * The caller's own performance counters, less the cost of using them
 *
 * The costs are measured before the first use, through the very functions that
 * a program calls. So each function must take the same number of instructions
 * whenever `is_running` is the same.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/counters.h"
#include "userland/lib/internal.h"

/* In C, the compiler would move other work in between them. */
#define CALLS(code, argument)                                                \
    __asm__ volatile(code                                                    \
                     :                                                       \
                     : "b"(argument)                                         \
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", \
                       "r11", "cc", "memory")

typedef struct Costs {
    uint64_t region;      /* the end of a start, and the beginning of a stop */
    uint64_t open_region; /* the same, and the beginning of a read */
    uint64_t start;       /* a whole call, while the counters run */
    uint64_t read;
} Costs;

static struct {
    bool is_calibrated;
    bool is_running;
    Costs costs;
    uint64_t overhead; /* what the DTU has counted of this file's */
} state;

/* The DTU ends this command at once, and a read tells of its only error. */
static inline void set_counters(CountersAction action)
{
    doorbell_ring(REGISTERS, DTU_SET_COUNTERS | action << DTU_ENDPOINT_SHIFT);
}

/*
 * What the DTU has counted beyond the costs that are known so far. It is a call
 * that the compiler sees, so `calibrate` keeps nothing in the red zone.
 */
__attribute__((noinline)) static uint64_t take_instructions(void)
{
    uint64_t known = state.overhead;
    Status status = doorbell_run(REGISTERS, DTU_READ_COUNTERS, 0);

    counters_reset();
    return status == ERR_NONE ? REGISTERS->counters.instructions - known : 0;
}

__attribute__((noinline)) static void calibrate(void)
{
    PerfCounters open = { 0 };

    state.is_calibrated = true;
    counters_reset();

    CALLS("call counters_start; call counters_stop", &open);
    state.costs.region = take_instructions();

    CALLS("call counters_start; call counters_start; call counters_stop",
          &open);
    state.costs.start = take_instructions();

    CALLS("call counters_start; mov %0, %%rdi; call counters_read;"
          "call counters_stop",
          &open);
    state.costs.read = take_instructions();
    state.costs.open_region = open.instructions;
}

void counters_start(void)
{
    if (!state.is_calibrated) {
        calibrate();
    }
    if (state.is_running) {
        state.overhead += state.costs.start;
    }
    state.is_running = true;
    set_counters(COUNTERS_START);
}

void counters_stop(void)
{
    set_counters(COUNTERS_STOP);
    if (state.is_running) {
        state.overhead += state.costs.region;
    }
    state.is_running = false;
}

void counters_reset(void)
{
    set_counters(COUNTERS_RESET);
    state.is_running = false;
    state.overhead = 0;
}

Status counters_read(PerfCounters *counters)
{
    uint64_t overhead;

    if (!state.is_calibrated) {
        calibrate();
    }
    TRY(doorbell_run(REGISTERS, DTU_READ_COUNTERS, 0));
    overhead = state.overhead;
    if (state.is_running) {
        overhead += state.costs.open_region;
        state.overhead += state.costs.read;
    }
    *counters = REGISTERS->counters;
    counters->instructions -= min_u64(overhead, counters->instructions);
    return ERR_NONE;
}

void counters_forget(void)
{
    state.is_running = false;
    state.overhead = 0;
}
