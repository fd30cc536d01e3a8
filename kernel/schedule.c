/*
 * The scheduler: which VPE gets which PE (thesis 7.4.3, 7.4.4)
 *
 * A VPE that is preempted or blocks keeps the rest of its slice, and with it a
 * place at the front. One that has used it up goes to the back for a new one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "call.h"
#include "gang.h"
#include "pe.h"
#include "placement.h"
#include "ready.h"
#include "schedule.h"
#include "settings.h"
#include "switcher.h"
#include "timers.h"

/* A switch that moves a scratchpad is slow, so slices are this much longer. */
#define SCRATCHPAD_SLICES 32

/*
 * How often gangs may take a PE from the VPE whose turn it is, or ahead of it,
 * before that gets a whole slice
 */
#define MOST_PASSED_OVER 2

ReadyQueue newcomers;

void schedule_init(void)
{
    newcomers = (ReadyQueue){ 0 };
    timers_init();
    switcher_init();
}

static void renew_slice(Vpe *vpe)
{
    vpe->turn.slice =
        settings.slice * (vpe->info.kind == PE_SPM ? SCRATCHPAD_SLICES : 1);
}

static void take_ticket(Vpe *vpe)
{
    if (vpe->turn.slice > 0) {
        vpe->turn.ticket = ready_ticket_for_front();
    } else {
        vpe->turn.ticket = ready_ticket_for_back();
        renew_slice(vpe);
    }
}

static void make_ready(Vpe *vpe)
{
    timer_cancel(vpe);
    take_ticket(vpe);
    ready_insert(&newcomers, vpe);
}

static ReadyQueue *queue_of(const Vpe *vpe)
{
    return vpe->turn.home ? &vpe->turn.home->pinned : &vpe->group->ready;
}

static inline Vpe *first_in_line(const Pe *pe)
{
    return ready_better(ready_first(&pe->pinned),
                        ready_first(&pe->group->ready));
}

static bool holds_home(const Vpe *member)
{
    return member->turn.home->vpe == member && !member->turn.home->is_vacating;
}

/* Whether somebody waits for the PE, or for another that its VPE's gang has */
static bool gang_is_wanted(const Pe *pe)
{
    FOR_EACH_MATE (mate, pe->vpe) {
        if (holds_home(mate) && first_in_line(mate->turn.home)) {
            return true;
        }
    }
    return first_in_line(pe) != NULL;
}

/* Takes a suspended VPE out of whatever it waits in. */
static void withdraw(Vpe *vpe)
{
    if (vpe->turn.state == TURN_NEXT) {
        FOR_EACH_PE_OF (pe, vpe->group) {
            pe->next = pe->next == vpe ? NULL : pe->next;
        }
    }
    ready_remove(vpe);
    timer_cancel(vpe);
    vpe->turn.state = TURN_BLOCKED;
}

/* A server works only on demand, so it has no use for a PE while it waits. */
static DtuLimits limits_for(Vpe *vpe)
{
    if (vpe->turn.slice == 0) {
        renew_slice(vpe);
    }
    return (DtuLimits){
        .slice = vpe->turn.slice,
        .idle_delay = vpe->turn.is_server ? 1 : settings.idle_delay,
    };
}

static void limit(Pe *pe)
{
    dtu_supervise(pe->number, limits_for(pe->vpe));
    pe->is_limited = true;
}

static void lift_limits(Pe *pe)
{
    pe->vpe->turn.slice = dtu_poll(pe->number, 0).slice;
    dtu_supervise(pe->number, (DtuLimits){ 0 });
    pe->is_limited = false;
}

static void set_limited(Pe *pe, bool is_limited)
{
    if (is_limited && !pe->is_limited) {
        limit(pe);
    } else if (!is_limited && pe->is_limited) {
        lift_limits(pe);
    }
}

static void begin_turn(Vpe *vpe)
{
    vpe->turn.state = TURN_ON_PE;
    if (vpe->turn.gang_next) {
        vpe->turn.passed_over = 0; /* or two gangs would fall out of step */
    }
}

static inline void load(Pe *pe, Vpe *vpe, bool is_contested)
{
    switcher_restore(pe, vpe);
    begin_turn(vpe);
    if (is_contested || gang_is_wanted(pe)) {
        limit(pe);
    }
}

/* Has an occupied PE vacated for a VPE, in place of any that it was to get. */
static void claim(Pe *pe, Vpe *vpe, bool is_summoned)
{
    withdraw(vpe);
    if (pe->next) {
        ready_insert(&newcomers, pe->next);
    }
    vpe->turn.state = TURN_NEXT;
    pe->next = vpe;
    pe->is_summoned = is_summoned;
    switcher_evict(pe);
}

static bool is_owed_a_slice(const Vpe *vpe)
{
    return vpe->turn.passed_over >= MOST_PASSED_OVER;
}

static bool gives_way_to(const Pe *pe, const Vpe *mate)
{
    if (pe_priority(pe) == mate->turn.priority &&
        !is_owed_a_slice(pe->is_vacating ? pe->next : pe->vpe)) {
        return true;
    }
    return pe_priority(pe) < mate->turn.priority || pe_is_idle(pe);
}

/* Brings the rest of a gang onto their PEs, where nothing more urgent runs. */
static void summon_gang(const Vpe *vpe)
{
    FOR_EACH_MATE (mate, vpe) {
        Pe *pe = mate->turn.home;

        if (mate->turn.state == TURN_ON_PE || mate->turn.state == TURN_NEXT) {
            continue;
        }
        if (!pe->vpe) {
            withdraw(mate);
            load(pe, mate, false);
        } else if (gives_way_to(pe, mate)) {
            renew_slice(mate);
            claim(pe, mate, true);
        }
    }
}

/* Whether the VPE that a PE was vacated for gets it after all */
static bool keeps_claim(const Pe *pe, Vpe *rival)
{
    if (pe->is_summoned && rival &&
        rival->turn.priority == pe->next->turn.priority) {
        if (is_owed_a_slice(rival)) {
            return false;
        }
        rival->turn.passed_over++;
        return true;
    }
    return ready_better(pe->next, rival) == pe->next;
}

/* Takes the best of those that want a PE out of its queue; NULL for none. */
static inline Vpe *choose_successor(Pe *pe, bool *is_summoned)
{
    Vpe *chosen = first_in_line(pe);

    *is_summoned = false;
    if (pe->next && keeps_claim(pe, chosen)) {
        chosen = pe->next;
        *is_summoned = pe->is_summoned;
    } else if (pe->next) {
        ready_insert(&newcomers, pe->next);
    }
    pe->next = NULL;
    pe->is_summoned = false;
    if (chosen) {
        ready_remove(chosen);
    }
    return chosen;
}

/* For a PE that has just been left */
static void refill(Pe *pe, bool is_contested)
{
    bool is_summoned;
    Vpe *chosen = choose_successor(pe, &is_summoned);

    if (chosen) {
        load(pe, chosen, is_contested);
        if (!is_summoned) {
            summon_gang(chosen);
        }
    }
}

static void enqueue(Vpe *vpe)
{
    Pe *pe;

    ready_insert(queue_of(vpe), vpe);
    for (unsigned i = 0; (pe = placement_candidate(vpe, i)); i++) {
        if (!pe->is_limited && !pe->is_vacating) {
            limit(pe);
        }
    }
}

static void place(Vpe *vpe)
{
    Pe *pe;

    ready_remove(vpe);
    pe = placement_find(vpe);
    vpe->turn.partner = NULL;
    if (!pe) {
        enqueue(vpe);
    } else if (pe->vpe) {
        claim(pe, vpe, false);
    } else {
        ready_insert(queue_of(vpe), vpe);
        refill(pe, false);
    }
}

void schedule_wake(Vpe *vpe)
{
    if (vpe->turn.state == TURN_BLOCKED && vpe_is_alive(vpe)) {
        make_ready(vpe);
    }
}

static void block_or_wake(Vpe *vpe, const DtuReport *report)
{
    if (!report->is_blocked) {
        schedule_wake(vpe);
    } else if (vpe_is_alive(vpe)) {
        timer_set(vpe, report->alarm);
    }
}

void schedule_refresh(Vpe *vpe)
{
    if (vpe->turn.state == TURN_BLOCKED) {
        DtuReport report = dtu_poll(vpe->element, DTU_EVENT_WOKEN);

        block_or_wake(vpe, &report);
    }
}

static void give_up_if_wanted(Pe *pe)
{
    Vpe *rival = first_in_line(pe);

    if (rival) {
        claim(pe, rival, false);
    } else if (pe->is_limited) {
        lift_limits(pe);
    }
}

void schedule_addressed(Vpe *target, const Vpe *sender)
{
    Pe *pe = pe_get(sender->element);

    schedule_refresh(target);
    if (target->turn.queue == &newcomers) {
        target->turn.partner = pe;
    } else if (target->turn.state == TURN_READY && pe &&
               vpe_may_run_on(target, pe) && pe_is_asleep(pe)) {
        give_up_if_wanted(pe);
    }
}

/*
 * A PE says that it is idle only if it has limits, and only once. So a gang's
 * PEs all have limits while one of them is wanted, and all lose them together.
 */
static void set_gang_limited(Pe *pe, bool is_limited)
{
    set_limited(pe, is_limited);
    FOR_EACH_MATE (mate, pe->vpe) {
        if (holds_home(mate)) {
            set_limited(mate->turn.home, is_limited);
        }
    }
}

/* A gang keeps its PEs while any member works, or it would keep losing them. */
void schedule_idle(Pe *pe)
{
    if (pe->is_vacating) {
        return;
    }
    if (gang_is_busy(pe->vpe)) {
        set_gang_limited(pe, gang_is_wanted(pe));
        return;
    }
    give_up_if_wanted(pe);
    FOR_EACH_MATE (mate, pe->vpe) {
        if (holds_home(mate)) {
            give_up_if_wanted(mate->turn.home);
        }
    }
}

/* Ends the slice if a VPE waits whose priority is at least `least`. */
static bool hand_over(Pe *pe, unsigned least)
{
    Vpe *rival = first_in_line(pe);

    if (!pe->is_vacating && rival && rival->turn.priority >= least) {
        claim(pe, rival, false);
    }
    return pe->is_vacating;
}

void schedule_slice_over(Pe *pe)
{
    if (hand_over(pe, pe->vpe->turn.priority) ||
        (pe_is_asleep(pe) && hand_over(pe, 0))) {
        return;
    }
    if (gang_is_wanted(pe)) {
        renew_slice(pe->vpe);
        limit(pe);
    } else {
        set_gang_limited(pe, false);
    }
}

static Pe *find_sleeping_mate(const Vpe *vpe)
{
    FOR_EACH_MATE (mate, vpe) {
        if (holds_home(mate) && pe_is_asleep(mate->turn.home)) {
            return mate->turn.home;
        }
    }
    return NULL;
}

/*
 * A member that leaves its PE asleep may have been the last at work. For one
 * that is still ready the mates stay, or gangs could evict each other for ever.
 */
static inline void reconsider_mates(const Vpe *vpe)
{
    if (vpe->turn.gang_next && vpe->turn.state == TURN_BLOCKED) {
        Pe *kept = find_sleeping_mate(vpe);

        if (kept) {
            schedule_idle(kept);
        }
    }
}

/* What a PE says about its VPE only until that has left it */
typedef struct Departure {
    Vpe *vpe;
    bool was_limited;
    bool is_for_gang; /* of its own priority */
} Departure;

static Departure departure_from(const Pe *pe)
{
    return (Departure){
        .vpe = pe->vpe,
        .was_limited = pe->is_limited,
        .is_for_gang = pe->next && pe->is_summoned &&
                       pe->next->turn.priority == pe->vpe->turn.priority,
    };
}

static inline void end_turn(Departure departure, const DtuReport *report)
{
    Turn *turn = &departure.vpe->turn;
    uint64_t left = departure.was_limited ? report->slice : turn->slice;

    if (turn->has_yielded || left == 0) {
        turn->passed_over = 0;
        left = 0;
    } else if (departure.is_for_gang) {
        turn->passed_over +=
            !turn->gang_next && turn->passed_over < MOST_PASSED_OVER;
        left = 0;
    }
    turn->slice = left;
    turn->has_yielded = false;
    turn->state = TURN_BLOCKED;
    block_or_wake(departure.vpe, report);
}

void schedule_vacated(Pe *pe)
{
    Departure departure = departure_from(pe);
    DtuReport report;

    switcher_save(pe);
    report = dtu_poll(departure.vpe->element, 0);
    end_turn(departure, &report);
    refill(pe, true);
    reconsider_mates(departure.vpe);
}

/* The same for a PE with banks, in one command */
static void select_successor(Pe *pe)
{
    Departure departure = departure_from(pe);
    bool is_summoned;
    Vpe *chosen = choose_successor(pe, &is_summoned);
    DtuReport report = switcher_select(
        pe, chosen, chosen ? limits_for(chosen) : (DtuLimits){ 0 });

    end_turn(departure, &report);
    if (chosen) {
        begin_turn(chosen);
        pe->is_limited = true;
        if (!is_summoned) {
            summon_gang(chosen);
        }
    }
    reconsider_mates(departure.vpe);
}

/* A VPE that was just preempted is a newcomer, and may yet claim the PE. */
static bool is_outranked(const Pe *pe)
{
    return newcomers.priorities != 0 &&
           ready_first(&newcomers)->turn.priority > pe_priority(pe);
}

static inline void switch_due_pe(void)
{
    LIST_FOR_EACH (pe, &switcher_due, Pe, in_due) {
        if (!is_outranked(pe)) {
            select_successor(pe);
            return;
        }
    }
}

/* A switch may leave a newcomer, and a newcomer may claim a PE. */
void schedule_step(void)
{
    switch_due_pe();
    if (newcomers.priorities != 0) {
        place(ready_first(&newcomers));
        switch_due_pe();
    }
}

void schedule_admit(Vpe *vpe, unsigned priority, Pe *home)
{
    vpe->turn.state = vpe_is_suspended(vpe) ? TURN_BLOCKED : TURN_ON_PE;
    vpe->turn.priority = priority;
    vpe->turn.own_priority = priority;
    if (home) {
        schedule_pin(vpe, home);
    }
}

void schedule_end(Vpe *vpe)
{
    Pe *kept_for_it = find_sleeping_mate(vpe);

    gang_leave(vpe);
    if (vpe->turn.home) {
        vpe->turn.home->pinned_count--;
        vpe->turn.home = NULL;
    }
    if (vpe_is_suspended(vpe)) {
        withdraw(vpe);
    } else {
        /* Its teardown may take long, and needs no PE. */
        hand_over(pe_get(vpe->element), 0);
    }
    if (kept_for_it) {
        schedule_idle(kept_for_it);
    }
}

void schedule_dismiss(Vpe *vpe, Pe *freed)
{
    vpe->turn.state = TURN_BLOCKED;
    if (freed) {
        refill(freed, false);
    }
}

void schedule_pin(Vpe *vpe, Pe *home)
{
    if (vpe->turn.home) {
        return;
    }
    vpe->turn.home = home;
    home->pinned_count++;
    if (vpe->turn.state == TURN_NEXT || vpe->turn.state == TURN_READY) {
        withdraw(vpe);
        ready_insert(&newcomers, vpe);
    } else if (vpe->turn.state == TURN_ON_PE && home->vpe != vpe) {
        switcher_evict(pe_get(vpe->element));
    }
}

static void change_priority(Vpe *vpe, unsigned priority)
{
    bool is_queued = vpe->turn.state == TURN_READY;

    if (priority == vpe->turn.priority) {
        return;
    }
    ready_remove(vpe);
    vpe->turn.priority = priority;
    if (is_queued) {
        ready_insert(&newcomers, vpe);
    } else if (vpe->turn.state == TURN_ON_PE) {
        hand_over(pe_get(vpe->element), priority + 1);
    }
}

void schedule_inherit(Vpe *vpe, const Vpe *waiter)
{
    change_priority(vpe,
                    max_u64(vpe->turn.priority, waiter->turn.own_priority));
}

void schedule_disinherit(Vpe *vpe)
{
    unsigned priority = vpe->turn.own_priority;

    LIST_FOR_EACH (access, &vpe->accessors, Access, in_target) {
        priority = max_u64(priority, access->accessor->turn.own_priority);
    }
    change_priority(vpe, priority);
}

Status sys_set_priority(Call *call, const SetPriorityCall *arguments)
{
    Vpe *vpe;

    TRY(decode_live_vpe(call, &arguments->vpe, &vpe));
    TRY(decode_range(call, &arguments->priority, 0, PRIORITY_HIGHEST));
    if (arguments->priority > call->caller->turn.own_priority) {
        return refuse(call, &arguments->priority, ERR_PRIORITY_TOO_HIGH);
    }

    vpe->turn.own_priority = arguments->priority;
    schedule_disinherit(vpe);
    return ERR_NONE;
}

Status sys_yield(Call *call, const YieldCall *arguments)
{
    Vpe *vpe = call->caller;

    if (vpe_is_suspended(vpe)) {
        vpe->turn.slice = 0;
    } else {
        vpe->turn.has_yielded =
            hand_over(pe_get(vpe->element), vpe->turn.priority);
    }
    return ERR_NONE;
}
