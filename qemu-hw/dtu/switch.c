/*
 * Moving a VPE off its PE, and on again (thesis 7.3, 7.6.2)
 *
 * Commands are not aborted, unlike in thesis 7.4.6. Each stays where it is
 * between two steps, and moves with the rest of the state. A sleep goes on in
 * the context and can end there, so no wake-up falls between the two.
 *
 * A context only ever holds what a DTU has put there, and returns it only to
 * one that is alike. So what comes back needs no checking.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"
#include "util/string.h"

Status external_evict(Dtu *dtu, const DtuExternal *request, DtuPacket *packet)
{
    DtuSupervision *supervision = &dtu->state.supervision;
    bool was_waiting = dtu->state.waiting;

    if (dtu->context || dtu->banks ||
        supervision->switch_phase != SWITCH_NONE) {
        return ERR_BAD_EXTERNAL;
    }
    dtu_meter_cu(dtu);
    dtu_retract(dtu, DTU_EVENT_IDLE | DTU_EVENT_SLICE_OVER);
    supervision->switch_phase = SWITCH_REQUESTED;
    supervision->patience = DTU_PATIENCE_QUANTA * DTU_QUANTUM_NS;
    supervision->idle_delay = 0;
    supervision->idle_at = DTU_NEVER;
    if (!dtu->state.started) {
        dtu_vacate(dtu);
        return ERR_NONE;
    }
    dtu->registers[DTU_SET_HELPER]->switch_request = true;
    dtu_raise(dtu, 0);
    dtu->state.waiting = was_waiting;
    return ERR_NONE;
}

void dtu_vacate(Dtu *dtu)
{
    DtuSupervision *supervision = &dtu->state.supervision;

    if (dtu_switch_is_requested(dtu)) {
        supervision->switch_phase = SWITCH_VACATED;
        supervision->patience = 0;
        dtu->registers[DTU_SET_HELPER]->switch_request = false;
        dtu->ops->stop(dtu);
        dtu_lower_if_idle(dtu);
        dtu_report(dtu, DTU_EVENT_VACATED);
        dtu_retract(dtu, DTU_EVENTS_HOPELESS);
    }
}

Dtu *dtu_find_context(Dtu *dtu, unsigned element)
{
    return element < DTU_FIRST_BANK ? dtu->ops->context(dtu, element) : NULL;
}

Status dtu_claim(Dtu *context, const Dtu *model, uint64_t swap_address)
{
    if (dtu_holds_vpe(context) ||
        (!model->is_paged &&
         (swap_address % LAYOUT_PAGE_SIZE != 0 ||
          !range_fits(swap_address, model->memory_size, context->dram_size)))) {
        return ERR_BAD_EXTERNAL;
    }
    dtu_stop_translating(context);
    dtu_reset_state(context, VPE_ID_NONE);
    context->element = model->element;
    context->endpoints = model->endpoints;
    context->headers = model->headers;
    context->memory_size = model->memory_size;
    context->is_paged = model->is_paged;
    context->has_mmu = model->has_mmu;
    context->cu_type = model->cu_type;
    context->cu_size = model->cu_size;
    context->base = model->is_paged ? 0 : swap_address;
    return ERR_NONE;
}

static Status claim_context(Dtu *dtu, const DtuSwap *swap, Dtu **claimed)
{
    *claimed = dtu_find_context(dtu, swap->context);
    if (!*claimed || dtu->context) {
        return ERR_BAD_EXTERNAL;
    }
    return dtu_claim(*claimed, dtu, swap->address);
}

Status external_prepare(Dtu *dtu, const DtuExternal *request, DtuPacket *packet)
{
    Dtu *context;

    TRY(claim_context(dtu, &request->swap, &context));
    context->state.vpe = request->swap.vpe;
    context->state.supervision.was_blocked = true;
    return ERR_NONE;
}

/* All but the MMU, and of the header table only what means something */
static void copy_state(Dtu *to, const Dtu *from)
{
    bool privileged = to->state.privileged;
    uint8_t bank = to->state.bank;
    uint64_t alarm = to->state.alarm;

    memcpy(&to->state, &from->state, offsetof(DtuState, mmu));
    memcpy(to->state.cu, from->state.cu, from->cu_size);
    to->state.privileged = privileged;
    to->state.bank = bank;
    to->state.alarm = alarm;
    for (uint64_t rest = from->state.receiving; rest; rest &= rest - 1) {
        const ReceiveConfig *buffer =
            &from->state.endpoints[__builtin_ctzll(rest)].config.receive;

        memcpy(&to->state.headers[buffer->first_header],
               &from->state.headers[buffer->first_header],
               buffer->slots * sizeof(DtuHeader));
    }
}

/* Leaves `from` as after a reset, without ending anything that it was doing. */
void dtu_move_vpe(Dtu *to, Dtu *from)
{
    bool stays_suspended = to->context && from->context;
    uint32_t lasting = DTU_EVENT_PARKED | DTU_EVENT_TRANSLATED |
                       DTU_EVENTS_HOPELESS |
                       (stays_suspended ? DTU_EVENT_WOKEN : 0);
    uint32_t events = from->state.supervision.events;
    DtuRegisters registers[DTU_SETS]; /* a scratchpad has them within it */

    dtu_retract(from, events);
    dtu_collect_instructions(from);
    copy_state(to, from);
    dtu_move_mmu(&to->state.mmu, &from->state.mmu);
    dtu_keep_places_in_line(to, from);
    dtu_resume_counting(to);
    for (unsigned set = 0; set < DTU_SETS; set++) {
        registers[set] = *from->registers[set];
    }
    if (!from->is_paged && !stays_suspended) {
        from->ops->move(to, from);
    }
    for (unsigned set = 0; set < DTU_SETS; set++) {
        *to->registers[set] = registers[set];
    }
    from->state.started = false;
    from->state.waiting = false;
    from->state.timer = DTU_NEVER;
    from->state.interrupting = 0;
    from->state.causes = 0;
    dtu_reset_state(from, VPE_ID_NONE);
    dtu_lower_if_idle(from);
    dtu_update_alarm(from);

    to->state.supervision.switch_phase = SWITCH_NONE;
    dtu_report(to, events & lasting);
}

/* Another DTU's RESUME would come to the PE, and miss the VPE. */
static void park_remote_misses(Dtu *dtu)
{
    for (unsigned set = 0; set < DTU_SETS; set++) {
        DtuCommand *command = &dtu->state.commands[set];

        if (command_is_held_up(command) && !command->parked_for &&
            command->missed_at != dtu->element) {
            dtu_park(dtu, command, dtu_config_of(dtu, command)->vpe);
        }
    }
}

void dtu_suspend(Dtu *dtu, Dtu *context)
{
    park_remote_misses(dtu);
    dtu_dismiss_waiters(dtu);
    dtu_move_vpe(context, dtu);
    context->state.supervision.was_blocked = false;
    dtu_update_alarm(context);
}

Status external_save(Dtu *dtu, const DtuExternal *request, DtuPacket *packet)
{
    Dtu *context;

    if (dtu->state.supervision.switch_phase != SWITCH_VACATED) {
        return ERR_BAD_EXTERNAL;
    }
    TRY(claim_context(dtu, &request->swap, &context));
    dtu_suspend(dtu, context);
    return ERR_NONE;
}

bool dtu_is_like(const Dtu *one, const Dtu *other)
{
    return one->is_paged == other->is_paged && one->cu_type == other->cu_type &&
           one->cu_size == other->cu_size &&
           one->memory_size == other->memory_size &&
           one->endpoints == other->endpoints && one->headers == other->headers;
}

bool dtu_is_vacant(const Dtu *dtu)
{
    return !dtu_holds_vpe(dtu) && !dtu->state.started &&
           !dtu->state.supervision.is_on;
}

/* What waits for the VPE's own VMA now does so at this element. */
static void adopt_misses(Dtu *dtu, unsigned old_element)
{
    memset(dtu->state.mmu.waiters, 0, sizeof(dtu->state.mmu.waiters));
    for (unsigned set = 0; set < DTU_SETS; set++) {
        DtuCommand *command = &dtu->state.commands[set];

        if (command->phase == PHASE_TRANSFERRING &&
            command->missed_at == old_element) {
            command->missed_at = dtu->element;
            dtu_add_waiter(dtu, dtu->element);
        }
    }
}

/* A stall has ended with the switch. The core finds out, and rings again. */
void dtu_resume(Dtu *dtu, Dtu *context)
{
    dtu_move_vpe(dtu, context);
    adopt_misses(dtu, context->element);
    dtu->state.waiting = false;
    dtu->state.supervision.slice = 0;
    if (dtu->state.cu_is_kept) {
        dtu->ops->resume(dtu);
    } else if (dtu->state.started) {
        dtu->ops->start(dtu, &dtu->state.start);
    }
    if (dtu_line_is_high(dtu)) {
        dtu_raise(dtu, 0);
    }
}

Status external_restore(Dtu *dtu, const DtuExternal *request, DtuPacket *packet)
{
    Dtu *context = dtu_find_context(dtu, request->swap.context);

    if (!context || dtu->context || dtu->banks || !dtu_is_like(dtu, context) ||
        !dtu_is_vacant(dtu)) {
        return ERR_BAD_EXTERNAL;
    }
    dtu_resume(dtu, context);
    return ERR_NONE;
}
