/*
 * Runners and alarms, whichever way the machine runs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"

#include "internal.h"

Scheduler scheduler = { .alarms = QTAILQ_HEAD_INITIALIZER(scheduler.alarms) };

void scheduler_init(bool is_parallel)
{
    scheduler.execution =
        is_parallel ? &execution_in_threads : &execution_in_turns;
    scheduler.execution->init();
}

void scheduler_freeze(bool frozen)
{
    if (scheduler.frozen != frozen) {
        scheduler.frozen = frozen;
        scheduler.execution->interrupt();
    }
}

void scheduler_set_debugger(const SchedulerDebugger *debugger)
{
    scheduler.debugger = debugger;
    /* first_cpu: NOLINTNEXTLINE(bugprone-sizeof-expression) */
    if (debugger && first_cpu) {
        scheduler.execution->interrupt();
    }
}

void runner_set_awake(Runner *runner, bool awake)
{
    if (runner->awake == awake) {
        return;
    }
    runner->awake = awake;
    if (awake) {
        scheduler.execution->wake(runner);
    } else {
        scheduler.execution->put_to_sleep(runner);
    }
}

void runner_hurry(Runner *runner)
{
    if (scheduler.execution->hurry) {
        scheduler.execution->hurry(runner);
    }
}

uint64_t runner_take_time(Runner *runner)
{
    uint64_t time_run;

    if (scheduler.execution->meter) {
        scheduler.execution->meter(runner);
    }
    time_run = runner->is_metered ? runner->time_run : 0;
    runner->is_metered = true;
    runner->time_run = 0;
    return runner->awake ? time_run : UINT64_MAX;
}

static void alarm_insert(Alarm *alarm)
{
    Alarm *later;

    QTAILQ_FOREACH (later, &scheduler.alarms, entry) {
        if (later->when > alarm->when) {
            QTAILQ_INSERT_BEFORE(later, alarm, entry);
            return;
        }
    }
    QTAILQ_INSERT_TAIL(&scheduler.alarms, alarm, entry);
}

void alarm_set(Alarm *alarm, uint64_t when)
{
    if (QTAILQ_IN_USE(alarm, entry)) {
        QTAILQ_REMOVE(&scheduler.alarms, alarm, entry);
    }
    if (when != ALARM_OFF) {
        alarm->when = when;
        alarm_insert(alarm);
        if (alarm == QTAILQ_FIRST(&scheduler.alarms)) {
            scheduler.execution->new_first_alarm(alarm);
        }
    }
}
