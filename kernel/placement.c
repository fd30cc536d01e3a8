/*
 * Finding a PE for a VPE that has become ready (thesis 7.4.3)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "gang.h"
#include "placement.h"

int pe_priority(const Pe *pe)
{
    if (pe->is_vacating) {
        return pe->next ? pe->next->turn.priority : -1;
    }
    return vpe_is_alive(pe->vpe) ? pe->vpe->turn.priority : -1;
}

bool pe_is_asleep(const Pe *pe)
{
    return !pe->is_vacating && dtu_poll(pe->number, 0).is_blocked;
}

bool pe_is_idle(const Pe *pe)
{
    return pe_is_asleep(pe) && !gang_is_busy(pe->vpe);
}

static Pe *find_unused(const Vpe *vpe)
{
    Pe *pe;

    for (unsigned i = 0; (pe = placement_candidate(vpe, i)); i++) {
        if (!pe->vpe || pe_priority(pe) < 0) {
            break;
        }
    }
    return pe;
}

/*
 * A PE with limits will say when it is idle. That of the VPE's partner need not
 * wait for this, but comes last: on two PEs they can talk without the kernel.
 */
static Pe *find_idle(const Vpe *vpe)
{
    Pe *partner = NULL;
    Pe *pe;

    for (unsigned i = 0; (pe = placement_candidate(vpe, i)); i++) {
        if (pe == vpe->turn.partner) {
            partner = pe;
        } else if (!pe->is_limited && pe_is_idle(pe)) {
            return pe;
        }
    }
    return partner && pe_is_asleep(partner) ? partner : NULL;
}

static Pe *find_less_urgent(const Vpe *vpe)
{
    int lowest = vpe->turn.priority;
    Pe *found = NULL;
    Pe *pe;

    for (unsigned i = 0; (pe = placement_candidate(vpe, i)); i++) {
        if (pe_priority(pe) < lowest) {
            lowest = pe_priority(pe);
            found = pe;
        }
    }
    return found;
}

Pe *placement_find(const Vpe *vpe)
{
    return find_unused(vpe) ?: find_idle(vpe) ?: find_less_urgent(vpe);
}
