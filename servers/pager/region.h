/*
 * The regions of an address space: what is mapped where, with which rights
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAGER_REGION_H
#define PAGER_REGION_H

#include "abi/pager.h"
#include "servers/pager/file.h"
#include "servers/pager/table.h"

/* Anonymous memory that clones share. Its table goes by offsets. */
typedef struct SharedMemory {
    unsigned holders;
    Table table;
} SharedMemory;

#define NO_PADDING UINT64_MAX

/*
 * A part of a dataspace (thesis 5.9.4) at its addresses. With neither `file`
 * nor `memory`, it is private anonymous memory.
 */
typedef struct Region {
    Interval range;
    uint8_t rights;
    bool is_shared;
    MappedFile *file;
    SharedMemory *memory;
    uint64_t offset;  /* of its start, in either of those */
    uint64_t padding; /* the offset in the file from which zeros take over */
} Region;

typedef struct Regions {
    Account *account;
    Intervals all; /* of Region */
    size_t capacity;
} Regions;

static inline Range region_range(const Region *region)
{
    return (Range){ region->range.start, region->range.end };
}

static inline uint64_t region_offset(const Region *region, uint64_t address)
{
    return region->offset + (address - region->range.start);
}

/* Opens or makes what backs a mapping that has been checked. */
Status region_create(Account *account, const PagerMapping *mapping,
                     Region *region);
void region_release(const Region *region);
bool region_allows(const Region *region, unsigned rights);

/* The first region that overlaps these addresses, or NULL */
Region *regions_first(const Regions *regions, uint64_t start, uint64_t end);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_REGION(region, regions, within)                   \
    for (Region *region =                                          \
             regions_first(regions, (within).start, (within).end); \
         region;                                                   \
         region = regions_first(regions, region->range.end, (within).end))
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL if nothing is mapped there */
Region *regions_find(const Regions *regions, uint64_t address);

bool regions_cover(const Regions *regions, Range range);

/* Makes room for `extra` regions, and for cutting at the ends of the range. */
Status regions_reserve(Regions *regions, Range range, size_t extra);

/* These need that room. */
void regions_cut(Regions *regions, Range range);
void regions_remove(Regions *regions, Range range);
void regions_insert(Regions *regions, const Region *region);

/* There are no regions at `to` yet. A move needs room only for the cuts. */
void regions_copy(Regions *regions, Range from, uint64_t to);
void regions_move(Regions *regions, Range from, uint64_t to);

/* Fills an empty set. */
Status regions_clone(Regions *regions, const Regions *source);

/* Joins those in and beside the range that continue each other. */
void regions_merge(Regions *regions, Range range);

void regions_destroy(Regions *regions);

#endif
