/*
 * The table of ranges
 *
 * Most programs need only the few entries that are here from the start. Others
 * move on to a mapping where a program without a pager has its stack.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/posix/ranges.h"

#include "skerry/pager.h"
#include "util/macros.h"
#include "util/string.h"

/* A change splits at most the two ranges at its ends. */
#define RESERVE 4
#define FIRST_CAPACITY (START_MAX_RANGES + 2 * RESERVE)
#define LARGE_TABLE ((Range *)LAYOUT_STACK)
#define LARGE_TABLE_SIZE (LAYOUT_STACK_END - LAYOUT_STACK)

static Range first_table[FIRST_CAPACITY];
static bool is_large;
static size_t count;

static Range *table(void)
{
    return is_large ? LARGE_TABLE : first_table;
}

static size_t index_of(uint64_t address)
{
    size_t low = 0;
    size_t high = count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (table()[middle].end > address) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

const Range *ranges_find(uint64_t address)
{
    return table() + index_of(address);
}

const Range *ranges_begin(void)
{
    return table();
}

const Range *ranges_end(void)
{
    return table() + count;
}

Status ranges_reserve(void)
{
    static const PagerMapping large = {
        .address = LAYOUT_STACK,
        .size = LARGE_TABLE_SIZE,
        .rights = RIGHT_READ | RIGHT_WRITE,
    };

    if (!is_large && count + RESERVE > FIRST_CAPACITY) {
        TRY(pager_map(PAGER_OWN_SPACE, &large, 1));
        memcpy(LARGE_TABLE, first_table, sizeof(first_table));
        is_large = true;
    }
    return count + RESERVE > LARGE_TABLE_SIZE / sizeof(Range) ? ERR_NO_MEMORY
                                                              : ERR_NONE;
}

/* Moves the entries from one index on to another. */
static void shift(size_t from, size_t to)
{
    if (from != to) {
        memmove(table() + to, table() + from, (count - from) * sizeof(Range));
        count = count - from + to;
    }
}

/* Cuts a range that spans the address. Returns the index of the first above. */
static size_t split(uint64_t address)
{
    size_t index = index_of(address);
    Range *range = table() + index;

    if (index == count || range->start >= address) {
        return index;
    }
    shift(index, index + 1);
    range[0].end = address;
    range[1].start = address;
    return index + 1;
}

/* Joins the entries from `first` up to `end` with their like neighbours. */
static void join(size_t first, size_t end)
{
    Range *ranges = table();
    size_t last = first > 0 ? first - 1 : 0;

    end = min_u64(end + 1, count);
    for (size_t next = last + 1; next < end; next++) {
        if (ranges[last].end == ranges[next].start &&
            ranges[last].rights == ranges[next].rights &&
            ranges[last].is_internal == ranges[next].is_internal &&
            ranges[last].file == ranges[next].file) {
            ranges[last].end = ranges[next].end;
        } else {
            ranges[++last] = ranges[next];
        }
    }
    shift(end, min_u64(last + 1, end));
}

void ranges_put(Range range)
{
    size_t first = split(range.start);

    shift(split(range.end), first + 1);
    table()[first] = range;
    join(first, first + 1);
}

void ranges_remove(uint64_t start, uint64_t end)
{
    size_t first = split(start);

    shift(split(end), first);
}

void ranges_protect(uint64_t start, uint64_t end, unsigned rights)
{
    size_t first = split(start);
    size_t after = split(end);

    for (size_t index = first; index < after; index++) {
        table()[index].rights = rights;
    }
    join(first, after);
}
