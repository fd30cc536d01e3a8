/*
 * Mapping capabilities (thesis 5.9.2)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "call.h"
#include "cap.h"
#include "mapping.h"
#include "memory.h"
#include "quota.h"
#include "space.h"

#define PAGE LAYOUT_PAGE_SIZE

static uint64_t end_of(const Mapping *mapping)
{
    return mapping->address + mapping->frames.count * PAGE;
}

/* The part between two addresses */
static Mapping part_of(const Mapping *whole, uint64_t start, uint64_t end)
{
    start = max_u64(start, whole->address);
    end = max_u64(start, min_u64(end, end_of(whole)));
    return (Mapping){ start,
                      { whole->frames.first + (start - whole->address) / PAGE,
                        (end - start) / PAGE } };
}

static Cap *cap_of(const Link *link)
{
    return LIST_ELEMENT(link, Cap, in_table);
}

/* The last mapping that begins below the address, sought from the near end */
static Cap *last_below(const Table *table, uint64_t address)
{
    Cap *first = cap_of(table->mappings.first);
    Cap *cap = cap_of(table->mappings.last);

    if (!first || first->mapping.address >= address) {
        return NULL;
    }
    if (2 * address < first->mapping.address + cap->mapping.address) {
        for (cap = first; cap->mapping.address < address;) {
            cap = cap_of(cap->in_table.next);
        }
    }
    while (cap->mapping.address >= address) {
        cap = cap_of(cap->in_table.previous);
    }
    return cap;
}

static void record(Table *table, Cap *memory, Mapping mapping, unsigned rights)
{
    Cap *previous = last_below(table, mapping.address);
    Cap *cap = cap_create_unlisted(table->vpe, CAP_MAPPING, rights, memory);

    cap->mapping = mapping;
    list_insert_after(&table->mappings, previous ? &previous->in_table : NULL,
                      &cap->in_table);
}

void mapping_create(Vpe *vpe, uint64_t address, Cap *memory, Frames frames,
                    unsigned rights)
{
    space_map(vpe, address, frames, rights);
    record(space_find_table(vpe, address), memory, (Mapping){ address, frames },
           rights);
}

void mapping_revoke(Cap *mapping)
{
    space_unmap(mapping->holder, mapping->mapping.address,
                mapping->mapping.frames.count);
    space_withdraw(mapping->holder, mapping->mapping.frames, mapping->rights);
    space_flush(mapping->holder);
    cap_delete(mapping);
}

/* Takes the pages in the range, which are unmapped, out of a mapping. */
static void cut(Table *table, Cap *cap, uint64_t start, uint64_t end)
{
    Mapping below = part_of(&cap->mapping, 0, start);
    Mapping above = part_of(&cap->mapping, end, UINT64_MAX);

    space_withdraw(table->vpe, part_of(&cap->mapping, start, end).frames,
                   cap->rights);
    if (below.frames.count > 0 && above.frames.count > 0) {
        record(table, cap_parent(cap), above, cap->rights);
    }
    cap->mapping = below.frames.count > 0 ? below : above;
    if (cap->mapping.frames.count == 0) {
        cap_delete(cap);
    }
}

/* The highest mapping that overlaps the range, or NULL, as for no table */
static Cap *last_within(const Table *table, uint64_t start, uint64_t end)
{
    Cap *cap = table ? last_below(table, end) : NULL;

    return cap && end_of(&cap->mapping) > start ? cap : NULL;
}

static void remove_range(Table *table, uint64_t start, uint64_t end)
{
    Cap *cap = last_within(table, start, end);

    if (!cap) {
        return;
    }
    start = max_u64(start, cap_of(table->mappings.first)->mapping.address);
    end = min_u64(end, end_of(&cap->mapping));
    space_unmap(table->vpe, start, (end - start) / PAGE);
    while (cap && end_of(&cap->mapping) > start) {
        Cap *previous = cap_of(cap->in_table.previous);

        cut(table, cap, start, end);
        cap = previous;
    }
    space_flush(table->vpe);
}

static bool would_split(const Table *table, uint64_t start, uint64_t end)
{
    const Cap *cap = last_within(table, start, end);

    return cap && cap->mapping.address < start && end < end_of(&cap->mapping);
}

static Status decode_pages(Call *call, const uint64_t *selector,
                           const uint64_t *address, const uint64_t *size,
                           Vpe **vpe)
{
    TRY(decode_live_vpe(call, selector, vpe));
    if (!vpe_is_paged(*vpe)) {
        return refuse(call, selector, ERR_NOT_PAGED);
    }
    TRY(decode_range(call, address, LAYOUT_START_INFO, LAYOUT_PAGED_END - 1));
    if (*address % PAGE != 0) {
        return refuse(call, address, ERR_MISALIGNED);
    }
    TRY(decode_range(call, size, 1,
                     LAYOUT_MAP_SPAN - *address % LAYOUT_MAP_SPAN));
    return *size % PAGE != 0 ? refuse(call, size, ERR_MISALIGNED) : ERR_NONE;
}

static Status decode_frames(Call *call, const MapCall *arguments, Cap **memory,
                            Frames *frames)
{
    MemoryRange part;

    TRY(decode_cap(call, &arguments->memory, CAP_MEMORY, 0, memory));
    if ((*memory)->memory.owner.element != memory_dram().element) {
        return refuse(call, &arguments->memory, ERR_NOT_DRAM);
    }
    TRY(decode_memory_part(call, *memory, &arguments->offset, &arguments->size,
                           &arguments->rights, &part));
    if (part.base % PAGE != 0) {
        return refuse(call, &arguments->offset, ERR_MISALIGNED);
    }
    /* An x86 page that can be written or executed can be read. */
    if (!(arguments->rights & RIGHT_READ)) {
        return refuse(call, &arguments->rights, ERR_BAD_ARGUMENT);
    }
    *frames = (Frames){ part.base / PAGE, part.size / PAGE };
    return ERR_NONE;
}

Status sys_map(Call *call, const MapCall *arguments)
{
    Resources cost = space_table_cost(SPACE_SPAN_PAGES);
    Frames frames;
    Cap *memory;
    Vpe *vpe;

    TRY(decode_pages(call, &arguments->vpe, &arguments->address,
                     &arguments->size, &vpe));
    TRY(decode_frames(call, arguments, &memory, &frames));
    cost.objects += 2; /* the mapping, and one that it may split off */
    TRY(refuse(call, &arguments->vpe, quota_check(vpe->quota, cost)));

    remove_range(space_find_table(vpe, arguments->address), arguments->address,
                 arguments->address + arguments->size);
    mapping_create(vpe, arguments->address, memory, frames, arguments->rights);
    return ERR_NONE;
}

Status sys_unmap(Call *call, const UnmapCall *arguments)
{
    uint64_t end = arguments->address + arguments->size;
    Table *table;
    Vpe *vpe;

    TRY(decode_pages(call, &arguments->vpe, &arguments->address,
                     &arguments->size, &vpe));
    table = space_find_table(vpe, arguments->address);
    if (would_split(table, arguments->address, end)) {
        TRY(refuse(call, &arguments->vpe,
                   quota_check(vpe->quota, (Resources){ .objects = 1 })));
    }

    remove_range(table, arguments->address, end);
    return ERR_NONE;
}
