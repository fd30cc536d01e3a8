/*
 * Register banks: switching by selection
 *
 * A core with banks runs in one of them, the major bank. Each of the others can
 * hold a suspended VPE, and is then to the interconnect what a context is. Any
 * of them can be the minor bank of a SPILL or a FILL, while the core runs on.
 * Which VPE gets which bank is for the supervisor to say.
 *
 * The core's registers lie in DtuState.cu meanwhile. So they pass through no
 * memory that software could write, and come back only to a core that is alike.
 *
 * The model keeps the major bank's state in the PE's own Dtu, where everything
 * else looks for it. So a selection copies, in no time that the guest can see.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

static Dtu *find_bank(Dtu *dtu, unsigned bank)
{
    if (bank >= dtu->banks) {
        return NULL;
    }
    return dtu->ops->context(dtu, dtu_bank_element(dtu->element, bank));
}

/* NULL for the bank that the core's VPE is in */
static Dtu *find_minor_bank(Dtu *dtu, unsigned bank)
{
    return bank == dtu->state.bank && dtu_holds_vpe(dtu) ? NULL
                                                         : find_bank(dtu, bank);
}

/* The CU stops between two instructions, and goes on waiting if it was. */
static void deselect(Dtu *dtu, Dtu *major)
{
    bool was_waiting = dtu->state.waiting;

    dtu_meter_cu(dtu);
    dtu->ops->stop(dtu);
    dtu_release_core(dtu);
    dtu->state.waiting = was_waiting;
    dtu->state.supervision.idle_delay = 0;
    dtu->state.supervision.idle_at = DTU_NEVER;
    if (dtu->state.started) {
        dtu->ops->keep(dtu);
        dtu->state.cu_is_kept = true;
    }
    dtu_suspend(dtu, major);
}

Status external_select(Dtu *dtu, const DtuExternal *request, DtuPacket *packet)
{
    const DtuBanking *banking = &request->banking;
    Dtu *major = find_bank(dtu, dtu->state.bank);
    Dtu *chosen = find_minor_bank(dtu, banking->bank);

    if (!chosen || (dtu_holds_vpe(chosen) && !dtu_is_like(dtu, chosen)) ||
        !(dtu_holds_vpe(dtu) || dtu_is_vacant(dtu))) {
        return ERR_BAD_EXTERNAL;
    }
    *packet->report = (DtuReport){ 0 };
    if (dtu_holds_vpe(dtu)) {
        TRY(dtu_claim(major, dtu, banking->address));
        deselect(dtu, major);
        dtu_fill_report(major, packet->report);
    }
    dtu->state.bank = banking->bank;
    if (dtu_holds_vpe(chosen)) {
        dtu_resume(dtu, chosen);
        dtu_set_limits(dtu, banking->limits);
    }
    return ERR_NONE;
}

/* A scratchpad stays where it is in the DRAM. */
static Status move_suspended(const Dtu *core, Dtu *to, Dtu *from)
{
    if (!to || !from || !dtu_holds_vpe(from) || !dtu_is_like(core, from)) {
        return ERR_BAD_EXTERNAL;
    }
    TRY(dtu_claim(to, from, from->base));
    dtu_move_vpe(to, from);
    dtu_update_alarm(to);
    return ERR_NONE;
}

Status external_spill(Dtu *dtu, const DtuExternal *request, DtuPacket *packet)
{
    return move_suspended(dtu, dtu_find_context(dtu, request->banking.context),
                          find_minor_bank(dtu, request->banking.bank));
}

Status external_fill(Dtu *dtu, const DtuExternal *request, DtuPacket *packet)
{
    return move_suspended(dtu, find_minor_bank(dtu, request->banking.bank),
                          dtu_find_context(dtu, request->banking.context));
}
