/*
 * The address space of a VPE with a pager (thesis 5.9.4)
 *
 * The layer chooses the addresses, and each change is one message to the pager.
 * The account in ranges.c follows once the pager has agreed, and answers all
 * questions without a message. The program can change nothing below
 * LAYOUT_PROGRAM, where the layer lives, and nothing in the stack's guard.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/pager.h"
#include "userland/posix/memory/ranges.h"
#include "userland/posix/memory/space.h"
#include "util/macros.h"

#define BREAK_STEP 0x400000

uint64_t posix_space_changes;

/*
 * Range.file: the file's random ticket, plus the address of its offset zero. So
 * ranges join where the pager's regions do, and the table never fills first.
 */
static uint64_t file_key(const PagerMapping *mapping)
{
    return align_down(mapping->ticket, LAYOUT_PAGE_SIZE) + mapping->address -
           mapping->offset + (mapping->flags & MAPPING_SHARED ? 2 : 1);
}

static void note(uint64_t start, uint64_t end, unsigned rights)
{
    ranges_put(&(Range){ .place = { start, end }, .rights = rights });
}

/* The loader has made sure that the segments' files are long enough. */
static void init(uint64_t program_end)
{
    note(LAYOUT_REPLIES, LAYOUT_START_INFO, RIGHT_READ);
    note(LAYOUT_START_INFO, LAYOUT_START_INFO_END, RIGHT_READ | RIGHT_WRITE);
    if (posix_layer_data.end < LAYOUT_PROGRAM) {
        note(LAYOUT_POSIX, posix_layer_data.end, RIGHT_READ);
    }
    for (unsigned i = 0; i < START_INFO->header.range_count; i++) {
        const StartRange *range = &START_INFO->header.ranges[i];

        note(range->start, range->start + range->size, range->rights);
    }
}

static uint64_t end_of_space(void)
{
    return LAYOUT_PAGED_END;
}

static bool is_mappable(uint64_t start, uint64_t size)
{
    return start >= LAYOUT_PROGRAM &&
           range_fits(start, size,
                      start < START_STACK ? START_GUARD : START_STACK_END);
}

static bool is_free(uint64_t start, uint64_t size)
{
    const Range *range = ranges_find(start);

    return is_mappable(start, size) &&
           (!range || range->place.start >= start + size);
}

static bool is_mapped(uint64_t start, uint64_t size)
{
    uint64_t end = start + size;

    if (!is_mappable(start, size)) {
        return false;
    }
    while (start < end) {
        const Range *range = ranges_find(start);

        if (!range || range->place.start > start) {
            return false;
        }
        start = range->place.end;
    }
    return true;
}

/* A large mapping begins with a page table, and so needs the fewest. */
static uint64_t find(uint64_t size, uint64_t limit)
{
    uint64_t alignment =
        size < LAYOUT_MAP_SPAN ? LAYOUT_PAGE_SIZE : LAYOUT_MAP_SPAN;

    return ranges_find_room(size, alignment, LAYOUT_PROGRAM,
                            min_u64(limit, START_GUARD));
}

static Status map(const SpaceMapping *mapping)
{
    PagerMapping request = {
        .address = mapping->start,
        .size = mapping->size,
        .rights = mapping->rights,
        .flags = mapping->is_shared ? MAPPING_SHARED : 0,
    };
    Range range = { .place = { mapping->start, mapping->start + mapping->size },
                    .rights = mapping->rights,
                    .is_internal = mapping->is_internal };

    if (mapping->fd != SPACE_NO_FILE) {
        TRY(pager_file_ticket(mapping->fd, &request.ticket));
        request.offset = mapping->offset;
        range.file = file_key(&request);
    }
    TRY(ranges_reserve());
    TRY(pager_map(PAGER_OWN_SPACE, &request, 1));
    posix_space_changes += !mapping->is_internal;
    ranges_put(&range);
    return ERR_NONE;
}

static Status unmap(uint64_t start, uint64_t size)
{
    uint64_t end = min_u64(start + size, LAYOUT_PAGED_END);

    start = max_u64(start, LAYOUT_PROGRAM);
    if (start < end) {
        TRY(ranges_reserve());
        TRY(pager_unmap(PAGER_OWN_SPACE, start, end - start));
        posix_space_changes++;
        ranges_remove(start, end);
    }
    return ERR_NONE;
}

static Status protect(uint64_t start, uint64_t size, unsigned rights)
{
    if (!is_mapped(start, size)) {
        return ERR_NOT_MAPPED;
    }
    TRY(ranges_reserve());
    TRY(pager_protect(PAGER_OWN_SPACE, start, size, rights));
    posix_space_changes++;
    ranges_protect(start, start + size, rights);
    return ERR_NONE;
}

static Status discard(uint64_t start, uint64_t size)
{
    return is_mapped(start, size) ? pager_discard(PAGER_OWN_SPACE, start, size)
                                  : ERR_NOT_MAPPED;
}

/* What has grown may grow again, so it gets as much room again above it. */
static Status move(uint64_t start, uint64_t size, uint64_t new_size,
                   uint64_t *to)
{
    Range range = *ranges_find(start);

    if (range.place.end < start + size) {
        return ERR_NOT_MAPPED;
    }
    range.place.start =
        *to ?: find(2 * new_size, START_GUARD) ?: find(new_size, START_GUARD);
    range.place.end = range.place.start + new_size;
    if (range.place.start == 0) {
        return ERR_NO_MEMORY;
    }
    if (range.file) {
        range.file += range.place.start - start;
    }

    TRY(ranges_reserve());
    TRY(pager_move(PAGER_OWN_SPACE, start, size, range.place.start, new_size));
    posix_space_changes++;
    ranges_remove(start, start + size);
    ranges_put(&range);
    *to = range.place.start;
    return ERR_NONE;
}

/*
 * Only the pager knows where a file ends, and that can change. If it has the
 * last page of a buffer in a file, then the pages before it are there too.
 */
static bool allows(uint64_t address, uint64_t size, unsigned right,
                   Span *around)
{
    uint64_t end = address + size;

    if (!range_fits(address, size, LAYOUT_PAGED_END)) {
        return false;
    }
    while (address < end) {
        const Range *range = ranges_find(address);

        if (!range || range->place.start > address ||
            !(range->rights & right)) {
            return false;
        }
        address = min_u64(range->place.end, end);
        if (!range->file) {
            *around = (Span){ range->place.start, range->place.end };
        } else if (pager_touch(address - 1, right) != ERR_NONE) {
            return false;
        }
    }
    return true;
}

static Status visit_ranges(PosixRangeVisitor *visit, void *context)
{
    for (const Range *range = ranges_find(LAYOUT_PROGRAM); range;
         range = ranges_find(range->place.end)) {
        TRY(visit(context, range->place.start,
                  range->place.end - range->place.start));
    }
    return ERR_NONE;
}

static SpaceUsage usage(void)
{
    PagerUsage pool;

    if (pager_usage(PAGER_OWN_SPACE, &pool) != ERR_NONE) {
        return (SpaceUsage){ 0 };
    }
    return (SpaceUsage){ .total = pool.total, .free = pool.free };
}

const Space posix_paged_space = {
    .stack_size = START_STACK_END - START_STACK,
    .break_step = BREAK_STEP,
    .is_on_demand = true,
    .init = init,
    .end = end_of_space,
    .is_mappable = is_mappable,
    .is_free = is_free,
    .is_mapped = is_mapped,
    .find = find,
    .map = map,
    .unmap = unmap,
    .protect = protect,
    .discard = discard,
    .move = move,
    .allows = allows,
    .visit = visit_ranges,
    .usage = usage,
};
