/*
 * Time, and the order in which cores run on their one host thread
 *
 * Everything here is called with the BQL held.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_SCHEDULER_H
#define SKERRY_SCHEDULER_H

#include "hw/core/cpu.h"
#include "util/list.h"

/* With a seed, time is counted in instructions, at one nanosecond each. */
void scheduler_init(bool seeded, uint64_t seed);
bool scheduler_is_seeded(void);

/* Nanoseconds since boot, and the time of boot since 1970 */
uint64_t scheduler_now(void);
uint64_t scheduler_epoch(void);

/* How much of that time a seeded machine has skipped, while all cores slept */
uint64_t scheduler_idle_time(void);

/* The noise that a seed other than 0 adds to the interconnect */
uint64_t scheduler_latency(void);
uint64_t scheduler_packet_size(uint64_t remaining);

/* Nothing runs and no time passes, while a seeded machine waits for the host.
 */
void scheduler_freeze(bool frozen);

typedef struct Runner {
    /* A core has the first. An accelerator has the second, which is brief. */
    CPUState *cpu;
    void (*work)(struct Runner *runner);

    Link link;
    bool awake;

    /* It runs as soon as it wakes, as it would with a thread of its own. */
    bool is_favoured;

    bool is_metered;
    uint64_t time_run;
} Runner;

/* A core that is put to sleep while it runs stops at its next branch. */
void runner_set_awake(Runner *runner, bool awake);

/* Lets a core that is awake go before those that have run in this slice. */
void runner_hurry(Runner *runner);

/*
 * How long a core has run since the last call, or UINT64_MAX if it is asleep.
 * The first call starts the count.
 */
uint64_t runner_take_time(Runner *runner);

/* All are called on the vCPU thread, between two runs of a core. */
typedef struct SchedulerDebugger {
    /* Returns whether the machine is held: nothing runs, and no time passes. */
    bool (*poll)(void);
    bool (*may_run)(const Runner *runner);
    void (*nothing_to_run)(void);

    void (*enter)(Runner *runner);
    /* The core has trapped for a debugger. Returns whether for this one. */
    bool (*trapped)(Runner *runner);
} SchedulerDebugger;

/* NULL while it has nothing to do, so that it costs nothing */
void scheduler_set_debugger(const SchedulerDebugger *debugger);

#define ALARM_AT_ONCE 0
#define ALARM_HORIZON (1ULL << 62) /* no time from here on ever comes */
#define ALARM_WHEN_IDLE (UINT64_MAX - 1)
#define ALARM_OFF UINT64_MAX

/* An alarm rings on the vCPU thread, between two runs of a core. */
typedef struct Alarm Alarm;
struct Alarm {
    void (*ring)(Alarm *alarm);
    uint64_t when;
    QTAILQ_ENTRY(Alarm) entry;
};

void alarm_set(Alarm *alarm, uint64_t when);

#endif
