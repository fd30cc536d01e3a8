/*
 * The regions of an address space
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "servers/pager/region.h"

static Status shared_memory_create(Account *account, SharedMemory **memory)
{
    *memory = account_allocate(account, sizeof(SharedMemory));
    if (!*memory) {
        return ERR_NO_MEMORY;
    }
    (*memory)->holders = 1;
    (*memory)->table = table_empty(account_hold(account));
    return ERR_NONE;
}

static void shared_memory_release(SharedMemory *memory)
{
    Account *account = memory->table.account;

    if (--memory->holders == 0) {
        table_destroy(&memory->table);
        account_free(account, memory, sizeof(*memory));
        account_release(account);
    }
}

Status region_create(Account *account, const PagerMapping *mapping,
                     Region *region)
{
    *region = (Region){
        .range = { mapping->address, mapping->address + mapping->size },
        .rights = mapping->rights,
        .is_shared = mapping->flags & MAPPING_SHARED,
        .offset = mapping->offset,
        .padding = mapping->flags & MAPPING_PADDED
                       ? mapping->offset + mapping->length
                       : NO_PADDING,
    };
    if (mapping->ticket) {
        return mapped_file_open(account, mapping->ticket, &region->file);
    }
    return region->is_shared ? shared_memory_create(account, &region->memory)
                             : ERR_NONE;
}

static void region_hold(const Region *region)
{
    if (region->file) {
        region->file->holders++;
    }
    if (region->memory) {
        region->memory->holders++;
    }
}

void region_release(const Region *region)
{
    if (region->file) {
        mapped_file_release(region->file);
    }
    if (region->memory) {
        shared_memory_release(region->memory);
    }
}

bool region_allows(const Region *region, unsigned rights)
{
    return !(rights & RIGHT_WRITE) || !region->is_shared || !region->file ||
           region->file->is_writable;
}

static bool region_continues(const Region *first, const Region *second)
{
    bool has_offsets = first->file || first->memory;

    return first->range.end == second->range.start &&
           first->rights == second->rights &&
           first->is_shared == second->is_shared &&
           first->file == second->file && first->memory == second->memory &&
           first->padding == second->padding &&
           (!has_offsets ||
            region_offset(first, first->range.end) == second->offset);
}

/* Finding */

Region *regions_first(const Regions *regions, uint64_t start, uint64_t end)
{
    return intervals_first(&regions->all, start, end);
}

Region *regions_find(const Regions *regions, uint64_t address)
{
    return intervals_first(&regions->all, address, address + 1);
}

/* The region that a cut at the address would split, or NULL */
static Region *regions_across(const Regions *regions, uint64_t address)
{
    Region *region = intervals_find(&regions->all, address);

    return region && region->range.start < address ? region : NULL;
}

bool regions_cover(const Regions *regions, Range range)
{
    while (range.start < range.end) {
        const Region *region = regions_find(regions, range.start);

        if (!region) {
            return false;
        }
        range.start = region->range.end;
    }
    return true;
}

/* Changing */

Status regions_reserve(Regions *regions, Range range, size_t extra)
{
    size_t needed = regions->all.count + extra;

    if (needed + 2 <= min_u64(regions->capacity, PAGER_MAX_REGIONS)) {
        return ERR_NONE;
    }
    needed += regions_across(regions, range.start) != NULL;
    needed += regions_across(regions, range.end) != NULL;
    return needed > PAGER_MAX_REGIONS
               ? ERR_NO_MEMORY
               : account_grow(regions->account, &regions->all,
                              &regions->capacity, needed);
}

void regions_insert(Regions *regions, const Region *region)
{
    intervals_insert(&regions->all, region);
    region_hold(region);
}

static void regions_drop(Regions *regions, Region *region)
{
    region_release(region);
    intervals_remove(&regions->all, region);
}

static void regions_split(Regions *regions, uint64_t address)
{
    Region *region = regions_across(regions, address);

    if (region) {
        Region above = *region;

        above.offset = region_offset(region, address);
        above.range.start = address;
        region->range.end = address;
        regions_insert(regions, &above);
    }
}

void regions_cut(Regions *regions, Range range)
{
    regions_split(regions, range.start);
    regions_split(regions, range.end);
}

void regions_remove(Regions *regions, Range range)
{
    Region *region;

    regions_cut(regions, range);
    while ((region = regions_first(regions, range.start, range.end))) {
        regions_drop(regions, region);
    }
}

static Region region_shifted(Region region, uint64_t distance)
{
    region.range.start += distance;
    region.range.end += distance;
    return region;
}

void regions_copy(Regions *regions, Range from, uint64_t to)
{
    regions_cut(regions, from);
    FOR_EACH_REGION (region, regions, from) {
        Region copy = region_shifted(*region, to - from.start);

        regions_insert(regions, &copy);
    }
}

void regions_move(Regions *regions, Range from, uint64_t to)
{
    Region *region;

    regions_cut(regions, from);
    while ((region = regions_first(regions, from.start, from.end))) {
        Region moved = region_shifted(*region, to - from.start);

        intervals_remove(&regions->all, region);
        intervals_insert(&regions->all, &moved);
    }
}

Status regions_clone(Regions *regions, const Regions *source)
{
    const Intervals *all = &source->all;

    /* Copying the array is quicker, but takes its free entries along. */
    bool is_dense = all->touched > 0 && all->touched <= 2 * all->count;

    TRY(account_grow(regions->account, &regions->all, &regions->capacity,
                     is_dense ? all->touched : all->count));
    if (!is_dense) {
        FOR_EACH_REGION (region, source, EVERYTHING) {
            regions_insert(regions, region);
        }
        return ERR_NONE;
    }

    void *entries = regions->all.entries;
    regions->all = *all;
    regions->all.entries =
        memcpy(entries, all->entries, all->touched * sizeof(Region));
    FOR_EACH_REGION (region, regions, EVERYTHING) {
        region_hold(region);
    }
    return ERR_NONE;
}

void regions_merge(Regions *regions, Range range)
{
    Region *last = regions_first(regions, range.start - 1, range.end);
    Region *next;

    while (last &&
           (next = regions_first(regions, last->range.end, range.end + 1))) {
        if (region_continues(last, next)) {
            uint64_t end = next->range.end;

            regions_drop(regions, next);
            last->range.end = end;
        } else {
            last = next;
        }
    }
}

void regions_destroy(Regions *regions)
{
    FOR_EACH_REGION (region, regions, EVERYTHING) {
        region_release(region);
    }
    account_free(regions->account, regions->all.entries,
                 regions->capacity * sizeof(Region));
}
