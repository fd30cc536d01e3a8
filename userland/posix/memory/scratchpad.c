/*
 * The address space of a VPE without a pager: one bit for each page in use
 *
 * It is on a scratchpad, or its parent has mapped all its memory, which is the
 * same to us. So to map a page is only to note that it is taken.
 * Free pages are always all zeros. A new scratchpad is, and the DTU clears what
 * is unmapped, which also gives those pages back to the host.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/file.h"
#include "skerry/gate.h"
#include "userland/posix/memory/space.h"
#include "util/macros.h"
#include "util/string.h"

#define WORD_BITS 64
#define WORD_SPAN ((uint64_t)WORD_BITS * LAYOUT_PAGE_SIZE)

typedef enum PageState {
    PAGE_FREE,
    PAGE_MAPPED,
} PageState;

static RARELY_USED uint64_t mapped[LAYOUT_MAX_SCRATCHPAD / WORD_SPAN];
static uint64_t space_start;

static uint64_t end_of_space(void)
{
    return HELPER_PAGE->memory_size;
}

static unsigned bit_of(uint64_t address)
{
    return address / LAYOUT_PAGE_SIZE % WORD_BITS;
}

/* The word that covers the address, with ones for the pages in that state */
static uint64_t word_of(uint64_t address, PageState state)
{
    uint64_t word = mapped[address / WORD_SPAN];

    return state == PAGE_MAPPED ? word : ~word;
}

/* The first page in that state from `start` on, or else `end` */
static uint64_t search_up(uint64_t start, uint64_t end, PageState state)
{
    for (uint64_t at = start; at < end;
         at = align_down(at, WORD_SPAN) + WORD_SPAN) {
        uint64_t found = word_of(at, state) >> bit_of(at);

        if (found) {
            return min_u64(at + __builtin_ctzll(found) * LAYOUT_PAGE_SIZE, end);
        }
    }
    return end;
}

/* The end of the last page in that state below `end`, or else space_start */
static uint64_t search_down(uint64_t end, PageState state)
{
    while (end > space_start) {
        uint64_t page = end - LAYOUT_PAGE_SIZE;
        uint64_t found = word_of(page, state) << (WORD_BITS - 1 - bit_of(page));

        if (found) {
            return max_u64(end - __builtin_clzll(found) * LAYOUT_PAGE_SIZE,
                           space_start);
        }
        end = align_down(page, WORD_SPAN);
    }
    return space_start;
}

static void mark(uint64_t start, uint64_t size, PageState state)
{
    while (size > 0) {
        uint64_t step = min_u64(size, WORD_SPAN - start % WORD_SPAN);
        uint64_t bits = UINT64_MAX >> (WORD_BITS - step / LAYOUT_PAGE_SIZE)
                                          << bit_of(start);
        uint64_t *word = &mapped[start / WORD_SPAN];

        *word = state == PAGE_MAPPED ? *word | bits : *word & ~bits;
        start += step;
        size -= step;
    }
}

static void clear(uint64_t start, uint64_t end)
{
    static MemoryGate own = { .selector = SEL_MEMORY };

    /* The DTU needs an endpoint for it, and the program may have taken all. */
    if (start < end &&
        memory_gate_clear(&own, start, end - start) != ERR_NONE) {
        memset((void *)start, 0, end - start);
    }
}

/* Finds the highest run of free pages that is at least `size` long. */
static bool find_gap(uint64_t size, uint64_t *start, uint64_t *end)
{
    *start = end_of_space();
    do {
        *end = search_down(*start, PAGE_FREE);
        *start = search_down(*end, PAGE_MAPPED);
    } while (*start > space_start && *end - *start < size);
    return *end - *start >= size;
}

static Status visit_mapped(uint64_t start, uint64_t end,
                           PosixRangeVisitor *visit, void *context)
{
    while ((start = search_up(start, end, PAGE_MAPPED)) < end) {
        uint64_t run_end = search_up(start, end, PAGE_FREE);

        TRY(visit(context, start, run_end - start));
        start = run_end;
    }
    return ERR_NONE;
}

static Status visit_ranges(PosixRangeVisitor *visit, void *context)
{
    return visit_mapped(space_start, end_of_space(), visit, context);
}

static void init(uint64_t program_end)
{
    space_start = program_end;
}

static Status add_size(void *sum, uint64_t start, uint64_t size)
{
    *(uint64_t *)sum += size;
    return ERR_NONE;
}

static SpaceUsage usage(void)
{
    uint64_t used = space_start;

    (void)visit_ranges(add_size, &used);
    return (SpaceUsage){ end_of_space(), end_of_space() - used };
}

static bool is_mappable(uint64_t start, uint64_t size)
{
    return start >= space_start && range_fits(start, size, end_of_space());
}

static bool has_none(uint64_t start, uint64_t size, PageState state)
{
    return is_mappable(start, size) &&
           search_up(start, start + size, state) == start + size;
}

static bool is_free(uint64_t start, uint64_t size)
{
    return has_none(start, size, PAGE_MAPPED);
}

static bool is_mapped(uint64_t start, uint64_t size)
{
    return has_none(start, size, PAGE_FREE);
}

/* No limit that is ever asked for lies inside a scratchpad. */
static uint64_t find(uint64_t size, uint64_t limit)
{
    uint64_t start;
    uint64_t end;

    return find_gap(size, &start, &end) ? end - size : 0;
}

static Status release(void *unused, uint64_t start, uint64_t size)
{
    mark(start, size, PAGE_FREE);
    clear(start, start + size);
    return ERR_NONE;
}

static Status unmap(uint64_t start, uint64_t size)
{
    return visit_mapped(start, min_u64(start + size, end_of_space()), release,
                        NULL);
}

static Status copy_file(const SpaceMapping *mapping)
{
    size_t done = 1;

    for (uint64_t at = 0; at < mapping->size && done > 0; at += done) {
        TRY(file_read_at(mapping->fd, (void *)(mapping->start + at),
                         mapping->size - at, (int64_t)(mapping->offset + at),
                         &done));
    }
    return ERR_NONE;
}

static Status map(const SpaceMapping *mapping)
{
    bool has_file = mapping->fd != SPACE_NO_FILE;

    /* A copy would neither show nor make changes to the file. */
    if (has_file && mapping->is_shared) {
        return ERR_NOT_SUPPORTED;
    }
    TRY(unmap(mapping->start, mapping->size));
    mark(mapping->start, mapping->size, PAGE_MAPPED);

    Status status = has_file ? copy_file(mapping) : ERR_NONE;
    if (status != ERR_NONE) {
        TRY(unmap(mapping->start, mapping->size));
    }
    return status;
}

static bool allows(uint64_t address, uint64_t size, unsigned right,
                   Span *around)
{
    *around = address < LAYOUT_STACK
                  ? (Span){ LAYOUT_REPLIES, LAYOUT_POSIX_END }
                  : (Span){ LAYOUT_STACK, end_of_space() };
    return address >= around->start && range_fits(address, size, around->end);
}

/*
 * There is no protection, and every access that is asked for is allowed. ENOSYS
 * is no choice here: glibc does not start unless mprotect succeeds.
 */
static Status protect(uint64_t start, uint64_t size, unsigned rights)
{
    uint64_t first = max_u64(start, space_start);
    uint64_t end = start + size;

    return allows(start, size, rights, &(Span){ 0 }) &&
                   (end <= first || is_mapped(first, end - first))
               ? ERR_NONE
               : ERR_NOT_MAPPED;
}

/* Nothing says which pages were copied from a file, and would be again. */
static Status discard(uint64_t start, uint64_t size)
{
    return ERR_UNKNOWN_CALL;
}

/*
 * The new place may overlap the old, so that one mapping can grow to fill the
 * scratchpad. A move copies, so it leaves as much room again above the mapping:
 * realloc by small steps then takes linear time.
 */
static uint64_t move_anywhere(uint64_t start, uint64_t size, uint64_t new_size)
{
    uint64_t gap_start;
    uint64_t gap_end;

    mark(start, size, PAGE_FREE);
    if (!find_gap(new_size, &gap_start, &gap_end)) {
        mark(start, size, PAGE_MAPPED);
        return 0;
    }

    uint64_t new_start = gap_end - min_u64(2 * new_size, gap_end - gap_start);
    mark(new_start, new_size, PAGE_MAPPED);
    memmove((void *)new_start, (void *)start, size);

    /* What the copy has not overwritten, below it and above it */
    clear(start, min_u64(start + size, new_start));
    clear(max_u64(start, new_start + size), start + size);
    return new_start;
}

static Status move(uint64_t start, uint64_t size, uint64_t new_size,
                   uint64_t *to)
{
    if (*to == 0) {
        *to = move_anywhere(start, size, new_size);
        return *to ? ERR_NONE : ERR_NO_MEMORY;
    }
    if (*to != start) {
        TRY(unmap(*to, new_size));
        memcpy((void *)*to, (void *)start, size);
        TRY(unmap(start, size));
    }
    mark(*to, new_size, PAGE_MAPPED);
    return ERR_NONE;
}

const Space posix_scratchpad_space = {
    .stack_size = LAYOUT_STACK_END - LAYOUT_STACK,
    .break_step = LAYOUT_PAGE_SIZE,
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
