/*
 * Gangs: VPEs that get their PEs at the same time (thesis 7.4.5)
 *
 * A gang is no object. It is a ring through its members, so it needs no
 * capability of its own, and lasts as long as two of them do.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_GANG_H
#define KERNEL_GANG_H

#include "objects.h"

/* Over the other members of its gang, if it is in one */
#define FOR_EACH_MATE(mate, vpe)                                   \
    for (Vpe *mate = (vpe)->turn.gang_next; mate && mate != (vpe); \
         mate = mate->turn.gang_next)

/* The lowest id among the members; zero for a VPE that is in no gang */
uint32_t gang_id(const Vpe *vpe);

/* Whether another member is computing on its PE */
bool gang_is_busy(const Vpe *vpe);

void gang_leave(Vpe *vpe);

#endif
