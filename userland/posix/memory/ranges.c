/*
 * The table of ranges
 *
 * Most programs need only the few entries that are here from the start. Others
 * move on to a mapping where a program without a pager has its stack.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/posix/memory/ranges.h"

#include "skerry/pager.h"
#include "util/string.h"

/* A change splits at most the two ranges at its ends. */
#define RESERVE 4
#define FIRST_CAPACITY (START_MAX_RANGES + 2 * RESERVE)
#define LARGE_TABLE ((Range *)LAYOUT_STACK)
#define LARGE_TABLE_SIZE (LAYOUT_STACK_END - LAYOUT_STACK)
#define LARGE_CAPACITY (LARGE_TABLE_SIZE / sizeof(Range))

_Static_assert(LARGE_CAPACITY <= INTERVALS_MAX, "each entry has a number");

static void summarize(void *entry, const void *lower_entry,
                      const void *higher_entry)
{
    Range *range = entry;
    const Range *lower = lower_entry;
    const Range *higher = higher_entry;
    Subtree all = { range->place.start, range->place.end, 0 };

    if (lower) {
        all.widest_gap =
            max_u64(lower->subtree.widest_gap, all.start - lower->subtree.end);
        all.start = lower->subtree.start;
    }
    if (higher) {
        all.widest_gap =
            max_u64(max_u64(all.widest_gap, higher->subtree.widest_gap),
                    higher->subtree.start - all.end);
        all.end = higher->subtree.end;
    }
    range->subtree = all;
}

static Range first_table[FIRST_CAPACITY];
static Intervals ranges = { first_table, sizeof(Range),
                            .summarize = summarize };

const Range *ranges_find(uint64_t address)
{
    return intervals_find(&ranges, address);
}

typedef struct Search {
    uint64_t size;
    uint64_t alignment;
    uint64_t limit;
} Search;

/* Of the addresses from `bottom` up to `top`, only that subtree holds any. */
static inline bool may_have_room(const Range *range, uint64_t size,
                                 uint64_t bottom, uint64_t top)
{
    return range ? range->subtree.widest_gap >= size ||
                       range->subtree.start >= bottom + size ||
                       top - range->subtree.end >= size
                 : range_fits(bottom, size, top);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a balanced tree */
static uint64_t find_room(const Search *search, const Range *range,
                          uint64_t bottom, uint64_t top)
{
    uint64_t size = search->size;

    for (; range; range = intervals_entry(&ranges, range->place.children[0])) {
        if (!may_have_room(range, size, bottom, top)) {
            return 0;
        }

        const Range *higher =
            intervals_entry(&ranges, range->place.children[1]);
        uint64_t above = max_u64(bottom, range->place.end);
        uint64_t found = may_have_room(higher, size, above, top) &&
                                 range_fits(above, size, search->limit)
                             ? find_room(search, higher, above, top)
                             : 0;

        if (found || range->place.start <= bottom) {
            return found;
        }
        top = range->place.start;
    }
    top = min_u64(top, search->limit);
    return top >= size && align_down(top - size, search->alignment) >= bottom
               ? align_down(top - size, search->alignment)
               : 0;
}

uint64_t ranges_find_room(uint64_t size, uint64_t alignment, uint64_t bottom,
                          uint64_t top)
{
    return find_room(&(Search){ size, alignment, top },
                     intervals_entry(&ranges, ranges.root), bottom, UINT64_MAX);
}

Status ranges_reserve(void)
{
    static const PagerMapping large = {
        .address = LAYOUT_STACK,
        .size = LARGE_TABLE_SIZE,
        .rights = RIGHT_READ | RIGHT_WRITE,
    };
    size_t needed = ranges.count + RESERVE;

    if (ranges.entries == first_table && needed > FIRST_CAPACITY) {
        TRY(pager_map(PAGER_OWN_SPACE, &large, 1));
        ranges.entries = memcpy(LARGE_TABLE, first_table, sizeof(first_table));
    }
    return needed > LARGE_CAPACITY ? ERR_NO_MEMORY : ERR_NONE;
}

static void set_end(Range *range, uint64_t end)
{
    range->place.end = end;
    intervals_refresh(&ranges, range);
}

/* Cuts a range that spans the address. */
static void split(uint64_t address)
{
    Range *range = intervals_find(&ranges, address);

    if (range && range->place.start < address) {
        Range above = *range;

        above.place.start = address;
        set_end(range, address);
        intervals_insert(&ranges, &above);
    }
}

/* Joins a range with one that follows at once, if they are alike. */
static void join_next(Range *below)
{
    Range *above =
        intervals_first(&ranges, below->place.end, below->place.end + 1);

    if (above && below->rights == above->rights &&
        below->is_internal == above->is_internal &&
        below->file == above->file) {
        uint64_t end = above->place.end;

        intervals_remove(&ranges, above);
        set_end(below, end);
    }
}

static void join(uint64_t address)
{
    Range *below = intervals_find(&ranges, address - 1);

    if (below && below->place.end == address) {
        join_next(below);
    }
}

void ranges_remove(uint64_t start, uint64_t end)
{
    Range *range;

    while ((range = intervals_first(&ranges, start, end))) {
        if (range->place.end > end) {
            split(end);
        }
        if (range->place.start < start) {
            set_end(range, start);
        } else {
            intervals_remove(&ranges, range);
        }
    }
}

void ranges_put(const Range *range)
{
    ranges_remove(range->place.start, range->place.end);
    join_next(intervals_insert(&ranges, range));
    join(range->place.start);
}

void ranges_protect(uint64_t start, uint64_t end, unsigned rights)
{
    Range *range;

    split(start);
    split(end);
    while ((range = intervals_first(&ranges, start, end))) {
        range->rights = rights;
        start = range->place.end;
        join(range->place.start);
    }
    join(start);
}
