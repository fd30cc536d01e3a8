/*
 * Virtual PEs (thesis 3.5.3)
 *
 *   CREATED -> RUNNING -> DYING -> DEAD
 *      |                    ^
 *      +--------------------+
 *
 * A dead VPE holds nothing and is nowhere. Its record lasts until its root is
 * revoked, for those who want to know how it ended.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_VPE_H
#define KERNEL_VPE_H

#include "objects.h"

/* The capabilities that a VPE starts with */
#define VPE_FIRST_CAPS 3

/* Sets up the kernel's receive endpoint, and returns how many VPEs it takes. */
unsigned vpes_init(void);

/* For walking over all VPEs. NULL for an index that is not in use. */
Vpe *vpe_at(unsigned index);

/* NULL if no VPE has that id */
Vpe *vpe_find(uint64_t id);

/* The context of each is numbered like its place in the pool. */
unsigned vpe_context(const Vpe *vpe);

/* The channel that a message's label names, if its VPE is still running */
Call *vpe_find_channel(uint64_t label);

/* What a new VPE on a PE would take, with its first capabilities */
typedef struct VpePlan {
    Pe *pe;
    bool is_pinned;
    unsigned priority;
    Frames pinned;
    Resources cost;
} VpePlan;

Status vpe_plan(Pe *pe, VpePlan *plan);

/*
 * Takes the PE if that is free, and loads the helper. On a paged core that runs
 * from now on, since nobody could reach the VPE's memory otherwise. The table
 * is still empty.
 */
Vpe *vpe_create(const VpePlan *plan, Quota *quota, const void *name,
                size_t name_size);
void vpe_give_memory(Vpe *vpe, Vpe *holder, Selector selector, Cap *parent);
void vpe_start(Vpe *vpe, uint64_t entry);

/* Stops it at once, and queues the revocation of all that it holds. */
void vpe_end(Vpe *vpe, VpeExit exit);

/* Frees the PE of one that holds nothing any more, and tells its watchers. */
void vpe_bury(Vpe *vpe);
void vpe_destroy(Vpe *vpe);

#endif
