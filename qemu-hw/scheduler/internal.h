/*
 * What turns.c and threads.c, the two ways of running a machine, have in common
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_SCHEDULER_INTERNAL_H
#define SKERRY_SCHEDULER_INTERNAL_H

#include "system/cpus.h"

#include "scheduler.h"

typedef struct Execution {
    void (*init)(void);

    /* Everything has to stop and look at `frozen` and at the debugger. */
    void (*interrupt)(void);

    void (*wake)(Runner *runner);
    void (*put_to_sleep)(Runner *runner);
    void (*hurry)(Runner *runner);

    /* Brings `time_run` up to date, unless it always is. */
    void (*meter)(Runner *runner);

    void (*new_first_alarm)(const Alarm *alarm);
} Execution;

extern const Execution execution_in_turns;
extern const Execution execution_in_threads;

/* For a seeded machine's snapshot: these write and read `place`. */
void turns_note_place(Runner *runner);
void turns_take_place(Runner *runner);

typedef struct Scheduler {
    const Execution *execution;
    const SchedulerDebugger *debugger;
    bool frozen;
    QTAILQ_HEAD(, Alarm) alarms; /* the earliest first */
} Scheduler;

extern Scheduler scheduler;

/* A debugger may hold some cores while it steps another. */
static inline bool runner_can_run(const Runner *runner)
{
    return (runner->work || cpu_can_run(runner->cpu)) &&
           (!scheduler.debugger || scheduler.debugger->may_run(runner));
}

static inline Runner *first_that_can_run(const List *queue)
{
    LIST_FOR_EACH (runner, queue, Runner, link) {
        if (runner_can_run(runner)) {
            return runner;
        }
    }
    return NULL;
}

static inline bool runner_has_halted(const Runner *runner)
{
    return runner->cpu->halted && !cpu_has_work(runner->cpu);
}

static inline void alarm_ring(Alarm *alarm)
{
    QTAILQ_REMOVE(&scheduler.alarms, alarm, entry);
    alarm->ring(alarm);
}

#endif
