/*
 * A host thread for each core: -accel tcg,thread=multi
 *
 * The DTUs are still entered one at a time, under the BQL. All that is not a
 * core runs in QEMU's main loop: the alarms, the accelerators, and the
 * debugger, for which all cores are stopped first.
 *
 * An external command waits for the core that it affects to leave its block of
 * translated code. A core's time is that of its thread's CPU clock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "system/cpus.h"
#include "system/tcg-scheduler.h"

#include "internal.h"

/*
 * How long accelerators keep the BQL, and then leave it to any core that is
 * awake. The lock is not fair: a main loop that does not sleep has it back
 * before a thread that waits for it has woken.
 */
#define STINT_NS 50000

static struct {
    TCGScheduler hooks;
    List cores;        /* that are awake */
    List accelerators; /* likewise */
    unsigned executing;

    /* No core is entered until the debugger lets the machine go on. */
    bool is_stopping;

    QEMUTimer *chores;
    bool is_doing_chores;
} threads;

static __thread Runner *entered;

/* Chores that ask for more of them would keep the BQL for ever. */
static void do_chores_at(uint64_t when)
{
    if (!threads.is_doing_chores && when < ALARM_HORIZON) {
        timer_mod_anticipate_ns(threads.chores, (int64_t)when);
    }
}

static void threads_interrupt(void)
{
    threads.is_stopping = true;
    LIST_FOR_EACH (runner, &threads.cores, Runner, link) {
        if (runner->is_in_thread) {
            cpu_exit(runner->cpu);
        }
    }
    do_chores_at(0);
}

static void threads_wake(Runner *runner)
{
    if (runner->work) {
        list_append(&threads.accelerators, &runner->link);
        do_chores_at(0);
    } else {
        list_append(&threads.cores, &runner->link);
        qemu_cond_signal(runner->cpu->halt_cond);
    }
}

static void threads_put_to_sleep(Runner *runner)
{
    link_remove(&runner->link);
    if (runner->is_in_thread) {
        cpu_exit(runner->cpu);
    }
}

void runner_stop_for(Runner *runner, Notifier *notifier)
{
    notifier_list_add(&runner->on_stop, notifier);
    cpu_exit(runner->cpu);
}

/* By its thread's own clock, so that a loaded host takes nothing from a core */
static void threads_meter(Runner *runner)
{
    struct timespec time = { 0 };
    clockid_t clock;
    uint64_t used;

    if (!runner->cpu ||
        pthread_getcpuclockid(runner->cpu->thread->thread, &clock) != 0) {
        return;
    }
    clock_gettime(clock, &time);
    used = time.tv_sec * NANOSECONDS_PER_SECOND + time.tv_nsec;
    if (!runner->cpu->singlestep_enabled) {
        runner->time_run += used - runner->thread_time;
    }
    runner->thread_time = used;
}

static void threads_new_first_alarm(const Alarm *alarm)
{
    do_chores_at(alarm->when);
}

/* Returns whether the machine may run. */
static bool ask_debugger(void)
{
    if (threads.executing > 0 ||
        (scheduler.debugger && scheduler.debugger->poll()) ||
        scheduler.frozen) {
        return false;
    }
    threads.is_stopping = false;
    LIST_FOR_EACH (runner, &threads.cores, Runner, link) {
        qemu_cond_signal(runner->cpu->halt_cond);
    }
    return true;
}

/* Returns when the next is due. */
static uint64_t ring_alarms(void)
{
    uint64_t now = skerry_now();
    Alarm *alarm;

    while ((alarm = QTAILQ_FIRST(&scheduler.alarms)) && alarm->when <= now &&
           !threads.is_stopping) {
        alarm_ring(alarm);
    }
    return alarm ? alarm->when : ALARM_OFF;
}

/* Each is brief, and they take turns for a stint at most. */
static void run_accelerators(void)
{
    uint64_t now = skerry_now();
    uint64_t end = now + STINT_NS;
    Runner *runner;

    while (now < end && !threads.is_stopping &&
           (runner = first_that_can_run(&threads.accelerators))) {
        uint64_t start = now;

        link_remove(&runner->link);
        list_append(&threads.accelerators, &runner->link);
        runner->work(runner);
        now = skerry_now();
        runner->time_run += now - start;
    }
}

static void do_chores(void *unused)
{
    uint64_t next;

    if (threads.is_stopping && !ask_debugger()) {
        return;
    }
    threads.is_doing_chores = true;
    run_accelerators();
    next = ring_alarms();
    if (first_that_can_run(&threads.accelerators)) {
        uint64_t rest = list_is_empty(&threads.cores) ? 0 : STINT_NS;

        next = min_u64(next, skerry_now() + rest);
    } else if (scheduler.debugger && !first_that_can_run(&threads.cores)) {
        scheduler.debugger->nothing_to_run();
    }
    threads.is_doing_chores = false;
    do_chores_at(threads.is_stopping ? 0 : MAX(next, skerry_now() + 1));
}

static Runner *runner_of_this_thread(void)
{
    LIST_FOR_EACH (runner, &threads.cores, Runner, link) {
        if (runner->cpu == current_cpu) {
            return runner;
        }
    }
    return NULL;
}

static CPUState *threads_pick(TCGScheduler *hooks, int64_t *budget)
{
    Runner *runner = runner_of_this_thread();

    if (runner && runner->has_untold_trap && !threads.is_stopping) {
        runner->has_untold_trap = false;
        scheduler.debugger->trapped(runner);
    }
    if (!runner || threads.is_stopping || !runner_can_run(runner)) {
        return NULL;
    }
    if (scheduler.debugger) {
        scheduler.debugger->enter(runner);
    }
    threads.executing++;
    runner->is_in_thread = true;
    entered = runner;
    return runner->cpu;
}

/*
 * The debugger takes one event at a time. A core that traps meanwhile runs into
 * its breakpoint again, but has a step or a watchpoint behind it.
 */
static bool tell_debugger(Runner *runner)
{
    if (!threads.is_stopping) {
        return scheduler.debugger->trapped(runner);
    }
    runner->has_untold_trap =
        runner->cpu->watchpoint_hit || runner->cpu->singlestep_enabled;
    return true;
}

static bool threads_ran(TCGScheduler *hooks, bool trapped)
{
    Runner *runner = entered;
    bool is_ours = trapped && scheduler.debugger && tell_debugger(runner);

    runner->is_in_thread = false;
    if (runner_has_halted(runner)) {
        runner_set_awake(runner, false);
    }
    notifier_list_notify(&runner->on_stop, runner);
    if (--threads.executing == 0 &&
        (threads.is_stopping || scheduler.debugger)) {
        do_chores_at(0);
    }
    return is_ours;
}

static void threads_init(void)
{
    threads.chores = timer_new_ns(QEMU_CLOCK_VIRTUAL, do_chores, NULL);
    threads.hooks = (TCGScheduler){ threads_pick, threads_ran };
    tcg_scheduler = &threads.hooks;
    threads_interrupt();
}

const Execution execution_in_threads = {
    .init = threads_init,
    .interrupt = threads_interrupt,
    .wake = threads_wake,
    .put_to_sleep = threads_put_to_sleep,
    .meter = threads_meter,
    .new_first_alarm = threads_new_first_alarm,
};
