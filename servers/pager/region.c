/*
 * The regions of an address space, in a sorted array
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <assert.h>
#include <string.h>

#include "servers/pager/pager.h"

static Status shared_memory_create(Account *account, SharedMemory **memory)
{
    *memory = account_allocate(account, sizeof(SharedMemory));
    if (!*memory) {
        return ERR_NO_MEMORY;
    }
    (*memory)->holders = 1;
    (*memory)->table.account = account_hold(account);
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

size_t regions_search(const Regions *regions, uint64_t address)
{
    size_t low = 0;
    size_t high = regions->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (regions->all[middle].range.end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

Region *regions_find(const Regions *regions, uint64_t address)
{
    size_t index = regions_search(regions, address);

    return index < regions->count && regions->all[index].range.start <= address
               ? &regions->all[index]
               : NULL;
}

static bool regions_straddle(const Regions *regions, uint64_t address)
{
    const Region *region = regions_find(regions, address);

    return region && region->range.start < address;
}

Range regions_within(const Regions *regions, Range range)
{
    return (Range){ regions_search(regions, range.start),
                    regions_search(regions, range.end) +
                        regions_straddle(regions, range.end) };
}

bool regions_cover(const Regions *regions, Range range)
{
    uint64_t covered = range.start;

    for (size_t i = regions_search(regions, covered); covered < range.end;
         i++) {
        if (i == regions->count || regions->all[i].range.start > covered) {
            return false;
        }
        covered = regions->all[i].range.end;
    }
    return true;
}

/* Changing */

Status regions_reserve(Regions *regions, Range range, size_t extra)
{
    size_t needed = regions->count + extra +
                    regions_straddle(regions, range.start) +
                    regions_straddle(regions, range.end);

    if (needed > PAGER_MAX_REGIONS) {
        return ERR_NO_MEMORY;
    }
    if (needed > regions->capacity) {
        Region *all = account_grow(regions->account, regions->all,
                                   sizeof(Region), &regions->capacity, needed);

        if (!all) {
            return ERR_NO_MEMORY;
        }
        regions->all = all;
    }
    return ERR_NONE;
}

/* Opens or closes a gap, by moving all from one index on to another. */
static void regions_shift(Regions *regions, size_t from, size_t to)
{
    size_t moved = regions->count - from;

    assert(to + moved <= regions->capacity);
    if (from != to) {
        memmove(regions->all + to, regions->all + from, moved * sizeof(Region));
        regions->count = to + moved;
    }
}

static void regions_split(Regions *regions, uint64_t address)
{
    if (regions_straddle(regions, address)) {
        size_t index = regions_search(regions, address);
        Region *halves = &regions->all[index];

        regions_shift(regions, index, index + 1);
        region_hold(halves);
        halves[0].range.end = address;
        halves[1].offset = region_offset(halves, address);
        halves[1].range.start = address;
    }
}

Range regions_cut(Regions *regions, Range range)
{
    regions_split(regions, range.start);
    regions_split(regions, range.end);
    return regions_within(regions, range);
}

void regions_remove(Regions *regions, Range range)
{
    Range indices = regions_cut(regions, range);

    for (size_t i = indices.start; i < indices.end; i++) {
        region_release(&regions->all[i]);
    }
    regions_shift(regions, indices.end, indices.start);
}

void regions_insert(Regions *regions, const Region *region)
{
    size_t index = regions_search(regions, region->range.start);

    regions_shift(regions, index, index + 1);
    regions->all[index] = *region;
    region_hold(region);
}

void regions_copy(Regions *regions, Regions *source, Range from, uint64_t to)
{
    Range indices = regions_cut(source, from);
    size_t count = range_size(indices);
    size_t gap = regions_search(regions, to);

    regions_shift(regions, gap, gap + count);
    if (source == regions && gap <= indices.start) {
        indices.start += count;
    }
    for (size_t i = 0; i < count; i++) {
        Region *copy = &regions->all[gap + i];

        *copy = source->all[indices.start + i];
        copy->range.start += to - from.start;
        copy->range.end += to - from.start;
        region_hold(copy);
    }
}

void regions_merge(Regions *regions, Range range)
{
    Range indices =
        regions_within(regions, (Range){ range.start - 1, range.end + 1 });
    size_t last = indices.start;

    for (size_t i = last + 1; i < indices.end; i++) {
        if (region_continues(&regions->all[last], &regions->all[i])) {
            regions->all[last].range.end = regions->all[i].range.end;
            region_release(&regions->all[i]);
        } else {
            regions->all[++last] = regions->all[i];
        }
    }
    if (last < indices.end) {
        regions_shift(regions, indices.end, last + 1);
    }
}

void regions_destroy(Regions *regions)
{
    for (size_t i = 0; i < regions->count; i++) {
        region_release(&regions->all[i]);
    }
    account_free(regions->account, regions->all,
                 regions->capacity * sizeof(Region));
}
