/*
 * Finding a PE for a VPE that has become ready (thesis 7.4.3)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_PLACEMENT_H
#define KERNEL_PLACEMENT_H

#include "objects.h"

/* The PEs that a VPE may run on, from its last one on; NULL past the end */
static inline Pe *placement_candidate(const Vpe *vpe, unsigned index)
{
    const PeGroup *group = vpe->group;

    if (vpe->turn.home) {
        return index == 0 ? vpe->turn.home : NULL;
    }
    if (index == group->pe_count) {
        return NULL;
    }
    index += vpe->info.pe - group->pes->number;
    return &group->pes[index % group->pe_count];
}

/*
 * An unused one, or else an idle one, or else that with the lowest priority
 * below the VPE's. NULL if it has to wait.
 */
Pe *placement_find(const Vpe *vpe);

/* What a VPE has to exceed to take an occupied PE; -1 if that has no use */
int pe_priority(const Pe *pe);

/* A PE that is asleep is idle, unless a gang is at work and still needs it. */
bool pe_is_asleep(const Pe *pe);
bool pe_is_idle(const Pe *pe);

#endif
