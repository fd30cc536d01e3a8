/*
 * The board's processing elements, and where a new VPE goes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "pe.h"
#include "pool.h"
#include "quota.h"
#include "vpe.h"

static Pe pes[BOOT_MAX_PES];
static PeGroup groups[BOOT_MAX_PES];
static unsigned pe_count;
static unsigned group_count;

void pes_init(const BootInfo *info)
{
    PeGroup *group = NULL;

    pe_count = info->pe_count;
    group_count = 0;
    for (unsigned i = 0; i < pe_count; i++) {
        if (!group || group->description.group != info->pes[i].group) {
            group = &groups[group_count++];
            *group = (PeGroup){ .description = info->pes[i],
                                .pes = &pes[i],
                                .banks = info->banks[i] };
        }
        group->pe_count++;
        group->capacity =
            group_has_scratchpads(group) ? group->pe_count : KERNEL_MAX_VPES;
        pes[i] = (Pe){ .group = group, .number = i };
    }
}

static bool needs_swap(const PeGroup *group, uint64_t kinds)
{
    return kinds & 1U << group->description.kind &&
           group->pes[group->pe_count - 1].number != KERNEL_ELEMENT;
}

void pes_share_swap(uint64_t kinds, uint64_t address, uint64_t size)
{
    unsigned sharers = 0;

    for (PeGroup *group = groups; group < groups + group_count; group++) {
        sharers += needs_swap(group, kinds);
    }
    for (PeGroup *group = groups; group < groups + group_count; group++) {
        uint64_t place = group->description.memory;

        if (needs_swap(group, kinds) &&
            size / sharers / place > group->pe_count) {
            group->capacity = min_u64(size / sharers / place, KERNEL_MAX_VPES);
            group->swap_address = address;
            address += group->capacity * place;
        }
    }
}

Pe *pe_get(uint64_t number)
{
    return number < pe_count ? &pes[number] : NULL;
}

Pe *pe_first_of_kind(PeKind kind)
{
    for (unsigned i = 0; i < group_count; i++) {
        if (groups[i].description.kind == kind) {
            return groups[i].pes;
        }
    }
    return NULL;
}

/* Paged cores are much quicker to switch. Otherwise the load decides. */
static bool is_better_to_share(const PeGroup *group, const PeGroup *other)
{
    if (group_has_scratchpads(group) != group_has_scratchpads(other)) {
        return !group_has_scratchpads(group);
    }
    return group->vpe_count * other->pe_count <
           other->vpe_count * group->pe_count;
}

/*
 * No quota can set places aside, so none may take all of them. But each can
 * have as many as the group has PEs.
 */
static bool has_place_for(const PeGroup *group, const Quota *quota)
{
    const Quota *shared = quota_outermost_shared(quota);
    unsigned left = group->capacity - group->vpe_count;
    unsigned allowed = max_u64(left * SWAP_PLACES_RATIO, group->pe_count);
    unsigned held = 0;

    if (left == 0 || !shared || shared->used.vpes < allowed) {
        return left > 0;
    }
    for (unsigned i = 0; i < vpe_pool.touched; i++) {
        const Vpe *vpe = vpe_at(i);

        held += vpe && vpe->group == group && vpe->info.state != VPE_DEAD &&
                quota_outermost_shared(vpe->quota) == shared;
    }
    return held < allowed;
}

Status pe_choose(uint64_t kinds, uint64_t group, uint64_t number,
                 const Quota *quota, Pe **chosen)
{
    Status status = ERR_NO_SUCH_PE;
    const PeGroup *checked = NULL;
    bool has_place = false;

    *chosen = NULL;
    for (Pe *pe = &pes[KERNEL_ELEMENT + 1]; pe < pes + pe_count; pe++) {
        const PeDescription *description = &pe->group->description;

        if (!(kinds & 1U << description->kind) ||
            (group != PE_ANY && group != description->group) ||
            (number != PE_ANY && number != pe->number)) {
            continue;
        }
        status = ERR_NO_FREE_PE;
        if (pe->group != checked) {
            checked = pe->group;
            has_place = has_place_for(checked, quota);
        }
        if (!has_place || (pe->vpe && !group_is_shared(pe->group))) {
            continue;
        }
        if (!pe->vpe) {
            *chosen = pe;
            break;
        }
        if (!*chosen || is_better_to_share(pe->group, (*chosen)->group)) {
            *chosen = pe;
        }
    }
    return *chosen ? ERR_NONE : status;
}
