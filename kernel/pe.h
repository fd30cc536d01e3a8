/*
 * The board's processing elements, and where a new VPE goes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_PE_H
#define KERNEL_PE_H

#include "objects.h"

void pes_init(const BootInfo *info);

/* Splits an area of DRAM evenly among the groups of those kinds of PE. */
void pes_share_swap(uint64_t kinds, uint64_t address, uint64_t size);

/* NULL past the last */
Pe *pe_get(uint64_t number);
Pe *pe_first_of_kind(PeKind kind);

#define FOR_EACH_PE_OF(pe, group) \
    for (Pe *pe = (group)->pes; pe < (group)->pes + (group)->pe_count; pe++)

static inline bool group_has_scratchpads(const PeGroup *group)
{
    return !(PE_KINDS_PAGED & 1U << group->description.kind);
}

static inline bool group_is_shared(const PeGroup *group)
{
    return group->capacity > group->pe_count;
}

/*
 * Finds the first free one, or else one to share, for a VPE of that quota. The
 * group and the number may be PE_ANY.
 */
Status pe_choose(uint64_t kinds, uint64_t group, uint64_t number,
                 const Quota *quota, Pe **chosen);

#endif
