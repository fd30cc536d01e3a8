/*
 * Time, and the order in which cores run on their one host thread
 *
 * A core that falls asleep hands over to one that was woken during its time
 * slice, so a round trip involves no third core. When the slice ends, they all
 * queue up behind the others. The kernel's core does not wait for its turn, or
 * a timer would be late by as many slices as there are busy cores.
 *
 * With a seed, nothing that the host does may show. A slice is a number of
 * instructions, and after an exit that the host caused, the same core goes on
 * with what is left of it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "system/cpu-timers.h"
#include "system/cpus.h"
#include "system/tcg-scheduler.h"

#include "observe.h"
#include "scheduler.h"

#define SLICE_NS 1000000

/* How late an alarm may ring while a core runs without ever falling asleep */
#define ALARM_SLACK_NS 250000

#define MAX_ALARMS_IN_A_ROW 4096

/* What a seed chooses from */
#define MIN_SLICE_ORDER 8
#define MAX_SLICE_ORDER 19
#define MAX_LATENCY_ORDER 12
#define SEEDED_EPOCH_SECONDS 1700000000
#define SECONDS_PER_YEAR (365 * 24 * 3600)

static struct {
    TCGScheduler hooks;
    GRand *noise; /* NULL without a seed, and for seed 0 */
    uint64_t epoch;
    uint64_t idle_time; /* what a seeded machine has skipped */
    const SchedulerDebugger *debugger;
    bool seeded;
    bool frozen;

    bool executing;
    bool slice_over;
    bool may_overrun; /* the favourite has not passed the end of a slice yet */
    Runner *current;  /* awake, and in neither queue */
    Runner *entered;  /* the one that was picked last */
    uint64_t entered_at;
    Runner *favourite; /* woken, and yet to run */
    List woken;
    List waiting;

    uint64_t slice_end; /* with a seed */
    QEMUTimer *slice_timer;

    QTAILQ_HEAD(, Alarm) alarms; /* the earliest first */
    QEMUTimer *alarm_timer;
} scheduler = { .alarms = QTAILQ_HEAD_INITIALIZER(scheduler.alarms) };

NotifierList skerry_turn_observers;

bool scheduler_is_seeded(void)
{
    return scheduler.seeded;
}

uint64_t scheduler_now(void)
{
    return scheduler.seeded ? icount_get_raw() + scheduler.idle_time
                            : qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

uint64_t scheduler_idle_time(void)
{
    return scheduler.idle_time;
}

uint64_t scheduler_epoch(void)
{
    return scheduler.epoch;
}

static uint32_t noise_below(uint32_t limit)
{
    return g_rand_int_range(scheduler.noise, 0, (int32_t)limit);
}

/* Every order of magnitude is as likely as the next. */
static uint64_t noise_of_order(unsigned lowest, unsigned highest)
{
    uint32_t base = 1U << (lowest + noise_below(highest - lowest));

    return base + noise_below(base);
}

uint64_t scheduler_latency(void)
{
    if (!scheduler.noise || noise_below(2)) {
        return 0;
    }
    return noise_of_order(0, MAX_LATENCY_ORDER);
}

uint64_t scheduler_packet_size(uint64_t remaining)
{
    if (!scheduler.noise || remaining < 2 || noise_below(2)) {
        return remaining;
    }
    return 1 + g_rand_int(scheduler.noise) % remaining;
}

/* Makes the vCPU thread come back to scheduler_pick(). */
static void scheduler_kick(void *unused)
{
    if (!qemu_in_vcpu_thread()) {
        /* first_cpu: NOLINTNEXTLINE(bugprone-sizeof-expression) */
        qemu_cpu_kick(first_cpu);
    } else if (scheduler.executing) {
        cpu_exit(current_cpu);
    }
}

void scheduler_freeze(bool frozen)
{
    if (scheduler.frozen != frozen) {
        scheduler.frozen = frozen;
        scheduler_kick(NULL);
    }
}

void scheduler_set_debugger(const SchedulerDebugger *debugger)
{
    scheduler.debugger = debugger;
    /* first_cpu: NOLINTNEXTLINE(bugprone-sizeof-expression) */
    if (debugger && first_cpu) {
        scheduler_kick(NULL);
    }
}

static bool debugger_holds(void)
{
    return scheduler.debugger && scheduler.debugger->poll();
}

void runner_set_awake(Runner *runner, bool awake)
{
    if (runner->awake == awake) {
        return;
    }
    runner->awake = awake;
    if (awake) {
        list_append(&scheduler.woken, &runner->link);
        if (runner->is_favoured && !scheduler.noise) {
            scheduler.favourite = runner;
            if (scheduler.executing) {
                scheduler_kick(NULL);
            }
        }
    } else if (runner == scheduler.current) {
        scheduler.current = NULL;
        if (scheduler.executing) {
            cpu_exit(runner->cpu);
        }
    } else {
        link_remove(&runner->link);
    }
}

void runner_hurry(Runner *runner)
{
    if (runner->link.list == &scheduler.waiting) {
        link_remove(&runner->link);
        list_append(&scheduler.woken, &runner->link);
    }
}

uint64_t runner_take_time(Runner *runner)
{
    uint64_t time_run = runner->is_metered ? runner->time_run : 0;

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

/* The kernel's core sleeps soon, and often cancels the alarm before that. */
static bool can_wait(const Alarm *alarm)
{
    return !scheduler.seeded && alarm->when != ALARM_AT_ONCE &&
           scheduler.executing && qemu_in_vcpu_thread() && scheduler.current &&
           scheduler.current->is_favoured;
}

void alarm_set(Alarm *alarm, uint64_t when)
{
    if (QTAILQ_IN_USE(alarm, entry)) {
        QTAILQ_REMOVE(&scheduler.alarms, alarm, entry);
    }
    if (when != ALARM_OFF) {
        alarm->when = when;
        alarm_insert(alarm);
        if (alarm == QTAILQ_FIRST(&scheduler.alarms) && !can_wait(alarm)) {
            scheduler_kick(NULL);
        }
    }
}

static bool scheduler_is_idle(void)
{
    return !scheduler.current && list_is_empty(&scheduler.woken) &&
           list_is_empty(&scheduler.waiting);
}

/*
 * The host's timer may ring too early, and is then set again. Each setting
 * wakes QEMU's main loop, while cores that talk come by here anyway.
 */
static void arm_alarm_timer(uint64_t when)
{
    if (!scheduler.seeded && when < ALARM_HORIZON) {
        uint64_t soonest =
            scheduler_is_idle() ? 0 : scheduler_now() + ALARM_SLACK_NS;

        timer_mod_anticipate_ns(scheduler.alarm_timer,
                                (int64_t)MAX(when, soonest));
    }
}

/* A seeded machine in which all cores sleep skips to its next alarm. */
static bool alarm_is_due(const Alarm *alarm)
{
    uint64_t now;

    if (alarm->when == ALARM_AT_ONCE) {
        return true;
    }
    if (alarm->when >= ALARM_HORIZON) {
        return alarm->when == ALARM_WHEN_IDLE && scheduler_is_idle();
    }
    now = scheduler_now();
    if (alarm->when > now && scheduler.seeded && scheduler_is_idle()) {
        scheduler.idle_time += alarm->when - now;
        return true;
    }
    return alarm->when <= now;
}

/* The thread waits until QEMU's main loop has had its turn with the BQL. */
static void yield_to_main_loop(void)
{
    timer_mod_anticipate_ns(scheduler.alarm_timer, 0);
}

/*
 * With a seed, accelerators work in alarms, and may do so for ever while all
 * cores sleep. To stop between two of those and go on later changes nothing.
 */
static void ring_alarms(void)
{
    unsigned rung = 0;
    Alarm *alarm;

    while (!scheduler.frozen && (alarm = QTAILQ_FIRST(&scheduler.alarms))) {
        if (rung > 0 && debugger_holds()) {
            return;
        }
        if (rung++ >= MAX_ALARMS_IN_A_ROW && scheduler_is_idle()) {
            yield_to_main_loop();
            return;
        }
        if (!alarm_is_due(alarm)) {
            arm_alarm_timer(alarm->when);
            return;
        }
        QTAILQ_REMOVE(&scheduler.alarms, alarm, entry);
        alarm->ring(alarm);
    }
}

static void queue_behind_the_others(Runner *runner)
{
    link_remove(&runner->link);
    list_append(&scheduler.waiting, &runner->link);
}

static void queue_the_woken(void)
{
    while (!list_is_empty(&scheduler.woken)) {
        queue_behind_the_others(LIST_FIRST_OF(&scheduler.woken, Runner, link));
    }
}

static void end_slice(void)
{
    queue_the_woken();
    if (scheduler.current &&
        !(scheduler.current->is_favoured && scheduler.may_overrun)) {
        queue_behind_the_others(scheduler.current);
        scheduler.current = NULL;
    }
    scheduler.may_overrun = false;
}

static void slice_timer_rings(void *unused)
{
    scheduler.slice_over = true;
    if (!list_is_empty(&scheduler.woken) ||
        !list_is_empty(&scheduler.waiting) ||
        (scheduler.current && scheduler.current->is_favoured)) {
        scheduler_kick(NULL);
    } else if (scheduler.current) {
        /* It may wake another core without ever falling asleep itself. */
        timer_mod_ns(scheduler.slice_timer,
                     (int64_t)scheduler_now() + SLICE_NS);
    }
}

static void renew_slice(void)
{
    if (!scheduler.seeded) {
        if (scheduler.slice_over && !scheduler_is_idle()) {
            scheduler.slice_over = false;
            end_slice();
            timer_mod_ns(scheduler.slice_timer,
                         (int64_t)scheduler_now() + SLICE_NS);
        }
    } else if (scheduler_now() >= scheduler.slice_end && !scheduler_is_idle()) {
        end_slice();
        scheduler.slice_end =
            scheduler_now() +
            (scheduler.noise ? noise_of_order(MIN_SLICE_ORDER, MAX_SLICE_ORDER)
                             : SLICE_NS);
    }
}

/* A debugger may hold some cores while it steps another. */
static bool can_run(const Runner *runner)
{
    return (runner->work || cpu_can_run(runner->cpu)) &&
           (!scheduler.debugger || scheduler.debugger->may_run(runner));
}

static Runner *first_that_can_run(const List *queue)
{
    LIST_FOR_EACH (runner, queue, Runner, link) {
        if (can_run(runner)) {
            return runner;
        }
    }
    return NULL;
}

static void shuffle_the_waiting(void)
{
    queue_the_woken();
    while (!list_is_empty(&scheduler.waiting) && noise_below(2)) {
        queue_behind_the_others(
            LIST_FIRST_OF(&scheduler.waiting, Runner, link));
    }
}

static void hand_over_to(Runner *next)
{
    link_remove(&next->link);
    if (scheduler.current) {
        queue_behind_the_others(scheduler.current);
    }
    scheduler.current = next;
}

static void choose_favourite(void)
{
    Runner *favourite = scheduler.favourite;

    if (favourite && favourite->awake && can_run(favourite)) {
        hand_over_to(favourite);
        scheduler.may_overrun = true;
    }
    scheduler.favourite = NULL;
}

static void choose_next_runner(void)
{
    Runner *next;

    if (scheduler.noise) {
        shuffle_the_waiting();
    }
    next = first_that_can_run(&scheduler.woken)
               ?: first_that_can_run(&scheduler.waiting);
    if (next) {
        hand_over_to(next);
    }
}

static int64_t instruction_budget(void)
{
    const Alarm *alarm = QTAILQ_FIRST(&scheduler.alarms);
    uint64_t end = MIN(scheduler.slice_end, alarm ? alarm->when : UINT64_MAX);

    return (int64_t)(end - scheduler_now());
}

static bool current_can_run(void)
{
    return scheduler.current && can_run(scheduler.current);
}

static bool choose_runner(void)
{
    if (scheduler.frozen) {
        return false;
    }
    renew_slice();
    choose_favourite();
    if (!current_can_run()) {
        choose_next_runner();
    }
    return current_can_run();
}

static bool ring_and_choose(void)
{
    if (debugger_holds()) {
        return false;
    }
    ring_alarms();
    if (debugger_holds() || !choose_runner()) {
        if (scheduler.debugger) {
            scheduler.debugger->nothing_to_run();
        }
        return false;
    }
    return true;
}

/*
 * Accelerators work right here, with the BQL held. If they keep that for a
 * whole slice, the thread waits for the main loop to have had its turn.
 * Returns whether a core is chosen after them.
 */
static bool run_accelerators(void)
{
    uint64_t now = scheduler_now();
    uint64_t end = now + SLICE_NS;

    do {
        Runner *runner = scheduler.current;
        uint64_t start = now;

        if (now >= end) {
            scheduler.slice_over = true;
            yield_to_main_loop();
            return false;
        }
        runner->work(runner);
        now = scheduler_now();
        runner->time_run += now - start;
        if (!ring_and_choose()) {
            return false;
        }
    } while (scheduler.current->work);
    return true;
}

static CPUState *scheduler_pick(TCGScheduler *hooks, int64_t *budget)
{
    if (!ring_and_choose() ||
        (scheduler.current->work && !run_accelerators())) {
        return NULL;
    }
    if (scheduler.seeded) {
        *budget = instruction_budget();
        notifier_list_notify(&skerry_turn_observers, scheduler.current);
    }
    scheduler.entered = scheduler.current;
    scheduler.entered_at =
        scheduler.current->is_metered ? scheduler_now() : ALARM_OFF;
    if (scheduler.debugger) {
        scheduler.debugger->enter(scheduler.current);
    }
    scheduler.executing = true;
    return scheduler.current->cpu;
}

static bool scheduler_ran(TCGScheduler *hooks, bool trapped)
{
    Runner *runner = scheduler.current;

    scheduler.executing = false;
    /* The host's time for single steps would use up a slice in the helper. */
    if (scheduler.entered_at != ALARM_OFF &&
        (scheduler.seeded || !scheduler.entered->cpu->singlestep_enabled)) {
        scheduler.entered->time_run += scheduler_now() - scheduler.entered_at;
    }
    if (runner && runner->cpu->halted && !cpu_has_work(runner->cpu)) {
        runner_set_awake(runner, false);
    }
    return trapped && scheduler.debugger &&
           scheduler.debugger->trapped(scheduler.entered);
}

void scheduler_init(bool seeded, uint64_t seed)
{
    const uint32_t seed_words[] = { seed, seed >> 32 };

    scheduler.seeded = seeded;
    if (seeded) {
        scheduler.epoch = (SEEDED_EPOCH_SECONDS + seed % SECONDS_PER_YEAR) *
                          NANOSECONDS_PER_SECOND;
        if (seed != 0) {
            scheduler.noise =
                g_rand_new_with_seed_array(seed_words, ARRAY_SIZE(seed_words));
        }
    } else {
        scheduler.epoch = qemu_clock_get_ns(QEMU_CLOCK_HOST);
        scheduler.slice_over = true;
        scheduler.slice_timer =
            timer_new_ns(QEMU_CLOCK_VIRTUAL, slice_timer_rings, NULL);
    }
    scheduler.alarm_timer =
        timer_new_ns(seeded ? QEMU_CLOCK_REALTIME : QEMU_CLOCK_VIRTUAL,
                     scheduler_kick, NULL);
    scheduler.hooks = (TCGScheduler){ scheduler_pick, scheduler_ran };
    tcg_set_scheduler(&scheduler.hooks);
}
