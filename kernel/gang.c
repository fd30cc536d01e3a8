/*
 * Gangs: VPEs that get their PEs at the same time (thesis 7.4.5)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "call.h"
#include "gang.h"
#include "pe.h"
#include "schedule.h"

uint32_t gang_id(const Vpe *vpe)
{
    uint32_t lowest = vpe->turn.gang_next ? vpe->info.id : 0;

    FOR_EACH_MATE (mate, vpe) {
        lowest = min_u64(lowest, mate->info.id);
    }
    return lowest;
}

bool gang_is_busy(const Vpe *vpe)
{
    FOR_EACH_MATE (mate, vpe) {
        if (mate->turn.state == TURN_NEXT ||
            (mate->turn.state == TURN_ON_PE &&
             !dtu_poll(mate->element, 0).is_blocked)) {
            return true;
        }
    }
    return false;
}

void gang_leave(Vpe *vpe)
{
    Vpe *next = vpe->turn.gang_next;

    FOR_EACH_MATE (mate, vpe) {
        if (mate->turn.gang_next == vpe) {
            mate->turn.gang_next = next == mate ? NULL : next;
            break;
        }
    }
    vpe->turn.gang_next = NULL;
}

static bool gang_has_room_on(const Vpe *member, const Pe *pe)
{
    unsigned size = 1;

    FOR_EACH_MATE (mate, member) {
        if (mate->turn.home == pe) {
            return false;
        }
        size++;
    }
    return size < GANG_MAX_MEMBERS;
}

/*
 * Where it is, unless it can move and another PE has fewer VPEs pinned to it.
 * Neither `taken` nor the PE of one of the member's mates will do.
 */
static Pe *choose_home(const Vpe *vpe, const Vpe *member, const Pe *taken)
{
    Pe *here = vpe->turn.home ?: pe_get(vpe->info.pe);
    Pe *best = here != taken && gang_has_room_on(member, here) ? here : NULL;

    if (!vpe->turn.home) {
        FOR_EACH_PE_OF (pe, vpe->group) {
            if (pe != taken && gang_has_room_on(member, pe) &&
                (!best || pe->pinned_count < best->pinned_count)) {
                best = pe;
            }
        }
    }
    return best;
}

Status sys_join_gang(Call *call, const JoinGangCall *arguments)
{
    Vpe *vpe;
    Vpe *member;

    TRY(decode_live_vpe(call, &arguments->vpe, &vpe));
    TRY(decode_live_vpe(call, &arguments->member, &member));
    if (vpe->turn.gang_next) {
        return refuse(call, &arguments->vpe, ERR_ALREADY_IN_GANG);
    }
    if (vpe == member) {
        return refuse(call, &arguments->member, ERR_BAD_ARGUMENT);
    }

    Pe *members_home = choose_home(member, member, vpe->turn.home);
    Pe *home = members_home ? choose_home(vpe, member, members_home) : NULL;

    if (!home) {
        return refuse(call, &arguments->member, ERR_GANG_TOO_LARGE);
    }

    schedule_pin(member, members_home);
    schedule_pin(vpe, home);
    vpe->turn.gang_next = member->turn.gang_next ?: member;
    member->turn.gang_next = vpe;
    return ERR_NONE;
}
