/*
 * Address spaces (thesis 5.9.4)
 *
 * A fault brings back whatever the kernel has unmapped, so unmapping is always
 * safe. Every change unmaps first, and changes nothing if that fails.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAGER_SPACE_H
#define PAGER_SPACE_H

#include "servers/pager/region.h"

typedef struct Space {
    Selector vpe;

    /* A child of the pool's capability. Revoking it unmaps all its frames. */
    Selector pool;

    Regions regions;

    /* Its private pages. Nothing is mapped where this has no span. */
    Table table;

    size_t maps; /* MAP calls since all was last unmapped */
} Space;

/* Takes over the VPE's selector. Destroy the space even after an error. */
Status space_create(Space *space, Selector vpe, Payer *payer);
void space_destroy(Space *space);

/* As in skerry/pager.h. The caller has checked alignment and bounds. */
Status space_map(Space *space, const PagerMapping *mapping);
Status space_unmap(Space *space, Range range);
Status space_protect(Space *space, Range range, unsigned rights);
Status space_move(Space *space, Range from, Range to);
Status space_discard(Space *space, Range range);

Status space_repeat(Space *space, Range from, Range to);
Status space_restart(Space *space, Range image, const PagerMapping *stack);

/* Every page in the range faults when it is next used. */
Status space_withdraw(Space *space, Range range);

/* Has the kernel map pages within one span. */
Status space_install(Space *space, Range range, Selector memory,
                     uint64_t offset, unsigned rights);

#endif
