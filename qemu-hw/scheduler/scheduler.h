/*
 * When cores, accelerators and alarms get the host's processor
 *
 * Everything here is called with the BQL held.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_SCHEDULER_H
#define SKERRY_SCHEDULER_H

#include "hw/core/cpu.h"
#include "qemu/notify.h"

#include "clock.h"
#include "../migration.h"
#include "util/list.h"

/* Cores take turns on one host thread, or have one each. */
void scheduler_init(bool is_parallel);

/* Nothing runs and no time passes while a seeded machine awaits the host. */
void scheduler_freeze(bool frozen);

/* Where a runner of a seeded machine stands, as a snapshot has it */
typedef struct RunnerPlace {
    bool is_current;
    bool is_favourite;
    bool is_woken;
    uint8_t ahead; /* how many there are, in its queue */
} RunnerPlace;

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
    RunnerPlace place;

    /* Of a core with a thread of its own */
    bool is_in_thread; /* it is executing, and may be looked at by no other */
    bool has_untold_trap;
    uint64_t thread_time;
    NotifierList on_stop;
} Runner;

/* A core that is put to sleep while it runs stops at its next branch. */
void runner_set_awake(Runner *runner, bool awake);

/*
 * Stops a core that `is_in_thread` at its next branch, and notifies before it
 * goes on. The notifier removes itself.
 */
void runner_stop_for(Runner *runner, Notifier *notifier);

/* Lets a core that is awake go before those that have run in this slice. */
void runner_hurry(Runner *runner);

/*
 * How long a core has run since the last call, or UINT64_MAX if it is asleep.
 * The first call starts the count.
 */
uint64_t runner_take_time(Runner *runner);

/* No core executes during `poll`, and a hook's own runner never does. */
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

/* An alarm never rings inside a DTU's step. */
typedef struct Alarm Alarm;
struct Alarm {
    void (*ring)(Alarm *alarm);
    uint64_t when;
    QTAILQ_ENTRY(Alarm) entry;
    uint32_t place; /* among those with the same time, as a snapshot has it */
};

void alarm_set(Alarm *alarm, uint64_t when);

extern const VMStateDescription runner_state, alarm_state;

#define VMSTATE_RUNNER(member, Type) \
    VMSTATE_STRUCT(member, Type, 0, runner_state, Runner)
#define VMSTATE_ALARM(member, Type) \
    VMSTATE_STRUCT(member, Type, 0, alarm_state, Alarm)

#endif
