/*
 * What a DTU reports to its supervisor (thesis 7.4.4)
 *
 * The kernel sees neither the messages of a VPE nor its instructions. So it is
 * the DTU that tells it when the CU waits, and when it has had its time. With
 * neither limit set, a DTU whose partners are on their PEs reports nothing.
 *
 * The CU's time is not the clock's. It grows while the CU runs or sleeps, by a
 * quantum at most between two looks, so a slow host takes none of it away.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

/* A CU that waits for the host's thread is not looked at ever more often. */
#define SHORTEST_LOOK_NS 5000

static void set_events(Dtu *dtu, uint32_t events)
{
    DtuSupervision *supervision = &dtu->state.supervision;
    bool was_high = supervision->events != 0;

    supervision->events = events;
    if (was_high != (events != 0)) {
        DtuPacket packet = {
            .type = DTU_PACKET_ATTENTION,
            .element = supervision->supervisor,
            .sender.element = dtu_own_element(dtu),
            .value = events != 0,
        };

        (void)dtu->ops->transmit(dtu, &packet);
    }
}

void dtu_report(Dtu *dtu, uint32_t events)
{
    if (dtu->state.supervision.is_on) {
        set_events(dtu, dtu->state.supervision.events | events);
    }
}

void dtu_retract(Dtu *dtu, uint32_t events)
{
    set_events(dtu, dtu->state.supervision.events & ~events);
}

/* A core that was stopped runs on to its next branch, and may halt there. */
void dtu_cu_halted(Dtu *dtu, bool has_crashed)
{
    if (dtu->state.started &&
        dtu->state.supervision.switch_phase != SWITCH_VACATED) {
        dtu_report(dtu, has_crashed ? DTU_EVENT_CRASHED : DTU_EVENT_HALTED);
    }
}

/* A transfer that merely takes its time needs the PE to go on. */
static bool is_blocked(const Dtu *dtu)
{
    for (unsigned set = 0; set < DTU_SETS; set++) {
        const DtuCommand *command = &dtu->state.commands[set];

        if (command_is_in_transit(command) && !command_is_held_up(command)) {
            return false;
        }
    }
    return (dtu->state.waiting || !dtu->state.started) &&
           !dtu_fault_unit_is_due(dtu);
}

static void begin_idling(Dtu *dtu)
{
    DtuSupervision *supervision = &dtu->state.supervision;

    if (supervision->idle_delay == 1) {
        dtu_report(dtu, DTU_EVENT_IDLE);
    } else {
        supervision->idle_at = dtu_deadline(dtu, supervision->idle_delay);
    }
}

void dtu_watch_cu(Dtu *dtu)
{
    DtuSupervision *supervision = &dtu->state.supervision;
    bool blocked = is_blocked(dtu);

    /* Until the supervisor has seen a parked command, it is no idleness. */
    if (!dtu->context && (supervision->events & DTU_EVENT_PARKED)) {
        blocked = false;
    }
    if (blocked == supervision->was_blocked) {
        return;
    }
    supervision->was_blocked = blocked;
    if (blocked) {
        begin_idling(dtu);
    } else if (dtu->context) {
        dtu_report(dtu, DTU_EVENT_WOKEN);
    } else {
        supervision->idle_at = DTU_NEVER;
        dtu_retract(dtu, DTU_EVENT_IDLE);
    }
}

/* The limit whose end would be reported now */
static uint64_t time_left(const Dtu *dtu)
{
    const DtuSupervision *supervision = &dtu->state.supervision;

    if (dtu->context) {
        return 0;
    }
    return supervision->switch_phase == SWITCH_NONE ? supervision->slice
                                                    : supervision->patience;
}

/* Charges the CU for its time since the last call. */
void dtu_meter_cu(Dtu *dtu)
{
    DtuSupervision *supervision = &dtu->state.supervision;
    bool is_switching = supervision->switch_phase != SWITCH_NONE;
    uint64_t now = dtu->ops->now(dtu);
    uint64_t left = time_left(dtu);
    uint64_t spent =
        min_u64(min_u64(dtu->ops->time_run(dtu), now - supervision->metered_at),
                min_u64(left, DTU_QUANTUM_NS));

    supervision->metered_at = now;
    supervision->slice -= min_u64(spent, supervision->slice);
    supervision->patience -= min_u64(spent, supervision->patience);
    if (left > 0 && spent == left) {
        dtu_report(dtu, is_switching ? DTU_EVENT_STUCK : DTU_EVENT_SLICE_OVER);
    }
}

static uint64_t next_look(const Dtu *dtu)
{
    uint64_t left = time_left(dtu);

    if (left == 0) {
        return DTU_NEVER;
    }
    return dtu->state.supervision.metered_at +
           max_u64(min_u64(left, DTU_QUANTUM_NS), SHORTEST_LOOK_NS);
}

uint64_t dtu_supervision_alarm(const Dtu *dtu)
{
    return min_u64(dtu->state.supervision.idle_at, next_look(dtu));
}

void dtu_supervision_pass_time(Dtu *dtu, uint64_t now)
{
    DtuSupervision *supervision = &dtu->state.supervision;

    if (dtu_watches_cu(dtu)) {
        dtu_watch_cu(dtu);
    }
    if (supervision->idle_at <= now) {
        supervision->idle_at = DTU_NEVER;
        dtu_report(dtu, DTU_EVENT_IDLE);
    }
    if (next_look(dtu) <= now) {
        dtu_meter_cu(dtu);
    }
}

void dtu_set_limits(Dtu *dtu, DtuLimits limits)
{
    DtuSupervision *supervision = &dtu->state.supervision;

    if (limits.slice) {
        dtu_meter_cu(dtu);
    }
    dtu_retract(dtu, DTU_EVENT_IDLE | DTU_EVENT_SLICE_OVER);
    supervision->slice = limits.slice;
    supervision->idle_delay = limits.idle_delay;
    supervision->idle_at = DTU_NEVER;
    supervision->was_blocked = false;
}

Status external_supervise(Dtu *dtu, const DtuExternal *request,
                          DtuPacket *packet)
{
    DtuSupervision *supervision = &dtu->state.supervision;

    if (dtu->state.privileged ||
        (supervision->is_on &&
         supervision->supervisor != packet->sender.element)) {
        return ERR_BAD_EXTERNAL;
    }
    supervision->is_on = true;
    supervision->supervisor = packet->sender.element;
    if (!dtu->context) {
        dtu_set_limits(dtu, request->limits);
    }
    return ERR_NONE;
}

void dtu_fill_report(const Dtu *dtu, DtuReport *report)
{
    const DtuState *state = &dtu->state;

    *report = (DtuReport){
        .events = state->supervision.events,
        .is_blocked = is_blocked(dtu),
        .alarm = state->alarm,
        .slice = state->supervision.slice,
        .refused = state->mmu.refused,
    };
    for (unsigned set = 0; set < DTU_SETS; set++) {
        report->parked_for[set] = state->commands[set].parked_for;
    }
}

Status external_poll(Dtu *dtu, const DtuExternal *request, DtuPacket *packet)
{
    dtu_fill_report(dtu, packet->report);
    dtu_retract(dtu, request->take);
    return ERR_NONE;
}
