/*
 * The order in which cores run on one host thread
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
#include "system/cpus.h"
#include "system/tcg-scheduler.h"

#include "../observe.h"
#include "internal.h"
#include "noise.h"

#define SLICE_NS 1000000

/* How late an alarm may ring while a core runs without ever falling asleep */
#define ALARM_SLACK_NS 250000

#define MAX_ALARMS_IN_A_ROW 4096

/* What a seed chooses from */
#define MIN_SLICE_ORDER 8
#define MAX_SLICE_ORDER 19

typedef struct Turns {
    TCGScheduler hooks;
    bool seeded;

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
    QEMUTimer *alarm_timer;
} Turns;

static Turns turns;

NotifierList skerry_turn_observers;

/* Makes the vCPU thread come back to turns_pick(). */
static void turns_kick(void *unused)
{
    if (!qemu_in_vcpu_thread()) {
        /* first_cpu: NOLINTNEXTLINE(bugprone-sizeof-expression) */
        qemu_cpu_kick(first_cpu);
    } else if (turns.executing) {
        cpu_exit(current_cpu);
    }
}

static void turns_interrupt(void)
{
    turns_kick(NULL);
}

static bool debugger_holds(void)
{
    return scheduler.debugger && scheduler.debugger->poll();
}

static void turns_wake(Runner *runner)
{
    list_append(&turns.woken, &runner->link);
    if (runner->is_favoured && !noise_is_on()) {
        turns.favourite = runner;
        if (turns.executing) {
            turns_kick(NULL);
        }
    }
}

static void turns_put_to_sleep(Runner *runner)
{
    if (runner == turns.current) {
        turns.current = NULL;
        if (turns.executing) {
            cpu_exit(runner->cpu);
        }
    } else {
        link_remove(&runner->link);
    }
}

static void turns_hurry(Runner *runner)
{
    if (runner->link.list == &turns.waiting) {
        link_remove(&runner->link);
        list_append(&turns.woken, &runner->link);
    }
}

/* The kernel's core sleeps soon, and often cancels the alarm before that. */
static bool can_wait(const Alarm *alarm)
{
    return !turns.seeded && alarm->when != ALARM_AT_ONCE && turns.executing &&
           qemu_in_vcpu_thread() && turns.current && turns.current->is_favoured;
}

static void turns_new_first_alarm(const Alarm *alarm)
{
    if (!can_wait(alarm)) {
        turns_kick(NULL);
    }
}

static bool all_sleep(void)
{
    return !turns.current && list_is_empty(&turns.woken) &&
           list_is_empty(&turns.waiting);
}

/*
 * The host's timer may ring too early, and is then set again. Each setting
 * wakes QEMU's main loop, while cores that talk come by here anyway.
 */
static void arm_alarm_timer(uint64_t when)
{
    if (!turns.seeded && when < ALARM_HORIZON) {
        uint64_t soonest = all_sleep() ? 0 : skerry_now() + ALARM_SLACK_NS;

        timer_mod_anticipate_ns(turns.alarm_timer, (int64_t)MAX(when, soonest));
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
        return alarm->when == ALARM_WHEN_IDLE && all_sleep();
    }
    now = skerry_now();
    if (alarm->when > now && turns.seeded && all_sleep()) {
        skerry_skip_time(alarm->when - now);
        return true;
    }
    return alarm->when <= now;
}

/* The thread waits until QEMU's main loop has had its turn with the BQL. */
static void yield_to_main_loop(void)
{
    timer_mod_anticipate_ns(turns.alarm_timer, 0);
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
        if (rung++ >= MAX_ALARMS_IN_A_ROW && all_sleep()) {
            yield_to_main_loop();
            return;
        }
        if (!alarm_is_due(alarm)) {
            arm_alarm_timer(alarm->when);
            return;
        }
        alarm_ring(alarm);
    }
}

static void queue_behind_the_others(Runner *runner)
{
    link_remove(&runner->link);
    list_append(&turns.waiting, &runner->link);
}

static void queue_the_woken(void)
{
    while (!list_is_empty(&turns.woken)) {
        queue_behind_the_others(LIST_FIRST_OF(&turns.woken, Runner, link));
    }
}

static void end_slice(void)
{
    queue_the_woken();
    if (turns.current && !(turns.current->is_favoured && turns.may_overrun)) {
        queue_behind_the_others(turns.current);
        turns.current = NULL;
    }
    turns.may_overrun = false;
}

/* To set the timer from the cores' thread would wake the main loop again. */
static void slice_timer_rings(void *unused)
{
    turns.slice_over = true;
    if (!all_sleep() && !scheduler.frozen) {
        timer_mod_ns(turns.slice_timer, (int64_t)skerry_now() + SLICE_NS);
    }
    if (!list_is_empty(&turns.woken) || !list_is_empty(&turns.waiting) ||
        (turns.current && turns.current->is_favoured)) {
        turns_kick(NULL);
    }
}

static void renew_slice(void)
{
    if (!turns.seeded) {
        if (turns.slice_over && !all_sleep()) {
            turns.slice_over = false;
            end_slice();
            timer_mod_anticipate_ns(turns.slice_timer,
                                    (int64_t)skerry_now() + SLICE_NS);
        }
    } else if (skerry_now() >= turns.slice_end && !all_sleep()) {
        end_slice();
        turns.slice_end =
            skerry_now() +
            (noise_is_on() ? noise_of_order(MIN_SLICE_ORDER, MAX_SLICE_ORDER)
                           : SLICE_NS);
    }
}

static void shuffle_the_waiting(void)
{
    queue_the_woken();
    while (!list_is_empty(&turns.waiting) && noise_coin()) {
        queue_behind_the_others(LIST_FIRST_OF(&turns.waiting, Runner, link));
    }
}

static void hand_over_to(Runner *next)
{
    link_remove(&next->link);
    if (turns.current) {
        queue_behind_the_others(turns.current);
    }
    turns.current = next;
}

static void choose_favourite(void)
{
    Runner *favourite = turns.favourite;

    if (favourite && favourite->awake && runner_can_run(favourite)) {
        hand_over_to(favourite);
        turns.may_overrun = true;
    }
    turns.favourite = NULL;
}

static void choose_next_runner(void)
{
    Runner *next;

    if (noise_is_on()) {
        shuffle_the_waiting();
    }
    next =
        first_that_can_run(&turns.woken) ?: first_that_can_run(&turns.waiting);
    if (next) {
        hand_over_to(next);
    }
}

static int64_t instruction_budget(void)
{
    const Alarm *alarm = QTAILQ_FIRST(&scheduler.alarms);
    uint64_t end = MIN(turns.slice_end, alarm ? alarm->when : UINT64_MAX);

    return (int64_t)(end - skerry_now());
}

static bool current_can_run(void)
{
    return turns.current && runner_can_run(turns.current);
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
    uint64_t now = skerry_now();
    uint64_t end = now + SLICE_NS;

    do {
        Runner *runner = turns.current;
        uint64_t start = now;

        if (now >= end) {
            turns.slice_over = true;
            yield_to_main_loop();
            return false;
        }
        runner->work(runner);
        now = skerry_now();
        runner->time_run += now - start;
        if (!ring_and_choose()) {
            return false;
        }
    } while (turns.current->work);
    return true;
}

static CPUState *turns_pick(TCGScheduler *hooks, int64_t *budget)
{
    if (!ring_and_choose() || (turns.current->work && !run_accelerators())) {
        return NULL;
    }
    if (turns.seeded) {
        *budget = instruction_budget();
        notifier_list_notify(&skerry_turn_observers, turns.current);
    }
    turns.entered = turns.current;
    turns.entered_at = turns.current->is_metered ? skerry_now() : ALARM_OFF;
    if (scheduler.debugger) {
        scheduler.debugger->enter(turns.current);
    }
    turns.executing = true;
    return turns.current->cpu;
}

static bool turns_ran(TCGScheduler *hooks, bool trapped)
{
    Runner *runner = turns.current;

    turns.executing = false;
    /* The host's time for single steps would use up a slice in the helper. */
    if (turns.entered_at != ALARM_OFF &&
        (turns.seeded || !turns.entered->cpu->singlestep_enabled)) {
        turns.entered->time_run += skerry_now() - turns.entered_at;
    }
    if (runner && runner_has_halted(runner)) {
        runner_set_awake(runner, false);
    }
    return trapped && scheduler.debugger &&
           scheduler.debugger->trapped(turns.entered);
}

void turns_note_place(Runner *runner)
{
    runner->place = (RunnerPlace){
        .is_current = runner == turns.current,
        .is_favourite = runner == turns.favourite,
        .is_woken = runner->link.list == &turns.woken,
    };
    for (const Link *link = runner->link.previous; link;
         link = link->previous) {
        runner->place.ahead++;
    }
}

void turns_take_place(Runner *runner)
{
    List *queue = runner->place.is_woken ? &turns.woken : &turns.waiting;
    Link *previous = NULL;

    if (runner->place.is_favourite) {
        turns.favourite = runner;
    }
    if (runner->place.is_current) {
        turns.current = runner;
    } else if (runner->awake) {
        LIST_FOR_EACH (other, queue, Runner, link) {
            if (other->place.ahead < runner->place.ahead) {
                previous = &other->link;
            }
        }
        list_insert_after(queue, previous, &runner->link);
    }
}

static const VMStateField turns_state_fields[] = {
    VMSTATE_UINT64(slice_end, Turns),
    VMSTATE_BOOL(may_overrun, Turns),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription turns_state = {
    .name = "skerry-turns",
    .fields = turns_state_fields,
};

static void turns_init(void)
{
    turns.seeded = skerry_is_seeded();
    if (turns.seeded) {
        vmstate_register(NULL, 0, &turns_state, &turns);
    } else {
        turns.slice_over = true;
        turns.slice_timer =
            timer_new_ns(QEMU_CLOCK_VIRTUAL, slice_timer_rings, NULL);
    }
    turns.alarm_timer =
        timer_new_ns(turns.seeded ? QEMU_CLOCK_REALTIME : QEMU_CLOCK_VIRTUAL,
                     turns_kick, NULL);
    turns.hooks = (TCGScheduler){ turns_pick, turns_ran };
    tcg_scheduler = &turns.hooks;
}

const Execution execution_in_turns = {
    .init = turns_init,
    .interrupt = turns_interrupt,
    .wake = turns_wake,
    .put_to_sleep = turns_put_to_sleep,
    .hurry = turns_hurry,
    .new_first_alarm = turns_new_first_alarm,
};
