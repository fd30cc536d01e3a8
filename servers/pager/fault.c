/*
 * Page faults (thesis 5.9.4)
 *
 * A fault is answered with one MAP, for a run of pages that are all alike.
 * Mapping frames that exist costs nothing, so that run is as long as it can be.
 * A run of new frames is about as long as the run of own pages beside it, so it
 * doubles while a program goes on in order, upwards or downwards.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/pager/fault.h"
#include "skerry/syscall.h"

/* How many bytes get new frames at once. Both are powers of two. */
typedef struct Appetite {
    uint64_t least;
    uint64_t most;
} Appetite;

/* A frame of zeros costs the host nothing until it is written. A copy does. */
static const Appetite for_zeros = { 16 * PAGE, 256 * PAGE };
static const Appetite for_start_info = { 2 * PAGE, 256 * PAGE };
static const Appetite for_copies = { PAGE, FRAMES_BUFFER_SIZE };

/* A program writes all over its data and the start of its bss. */
#define SMALL_DATA FRAMES_BUFFER_SIZE
#define HOT_BSS (52 * PAGE)
static const Appetite all_at_once = { SPAN, SPAN };

/* The StartInfo, and the segments of the POSIX layer and of the program */
#define FIRST_REGIONS 8

typedef enum PageState {
    PAGE_ABSENT,
    PAGE_OWN,
    PAGE_SHARED, /* with a clone, until one of them writes */
} PageState;

typedef struct Fault {
    Space *space;
    const Region *region;
    uint64_t address; /* of the page */
    bool is_write;
    Range bounds; /* of the run */

    /* Where its frames are noted, at `shift` from their addresses */
    Table *table;
    Span *span;
    uint64_t shift;
} Fault;

static Frame frame_at(const Fault *fault, uint64_t address)
{
    return *span_entry(fault->span, address + fault->shift);
}

static PageState state_at(const Fault *fault, uint64_t address)
{
    Frame frame = frame_at(fault, address);

    if (!frame) {
        return PAGE_ABSENT;
    }
    return frame_is_shared(frame) ? PAGE_SHARED : PAGE_OWN;
}

/* Narrows the bounds to what lies so far below the page, and so far from it. */
static void fault_limit(Fault *fault, uint64_t below, uint64_t above)
{
    Range *bounds = &fault->bounds;
    uint64_t address = fault->address;

    bounds->start = address - min_u64(below, address - bounds->start);
    bounds->end = address + min_u64(above, bounds->end - address);
}

/* The faulting page, and those on either side of it that are in that state */
static Range run_of(const Fault *fault, PageState state, Range bounds)
{
    Range run = { fault->address, fault->address + PAGE };

    if (state == PAGE_ABSENT && fault->span->count == 0) {
        return bounds;
    }
    while (run.start > bounds.start &&
           state_at(fault, run.start - PAGE) == state) {
        run.start -= PAGE;
    }
    if (state == PAGE_ABSENT &&
        run.end + fault->shift >= fault->span->used.end) {
        run.end = bounds.end;
    }
    while (run.end < bounds.end && state_at(fault, run.end) == state) {
        run.end += PAGE;
    }
    return run;
}

/* Pages that have their frames */

static bool page_follows(const Fault *fault, uint64_t address)
{
    return frame_at(fault, address) == frame_at(fault, address - PAGE) + 1 &&
           state_at(fault, address) == state_at(fault, address - PAGE);
}

static Status map_present(const Fault *fault)
{
    Range run = { fault->address, fault->address + PAGE };
    unsigned rights = fault->region->rights;

    while (run.start > fault->bounds.start && page_follows(fault, run.start)) {
        run.start -= PAGE;
    }
    while (run.end < fault->bounds.end && page_follows(fault, run.end)) {
        run.end += PAGE;
    }
    if (state_at(fault, fault->address) == PAGE_SHARED) {
        rights &= ~RIGHT_WRITE;
    }
    return space_install(fault->space, run, fault->space->pool,
                         frame_at(fault, run.start) * PAGE, rights);
}

/* Pages that get new frames */

static Range choose_run(const Fault *fault, Appetite appetite)
{
    uint64_t address = fault->address;
    uint64_t aligned = align_down(address, appetite.least);
    Fault near = *fault;

    fault_limit(&near, appetite.most - PAGE, appetite.most);

    Range own = run_of(fault, PAGE_OWN, near.bounds);
    uint64_t own_below = address - own.start;
    uint64_t own_above = own.end - (address + PAGE);

    fault_limit(&near, max_u64(own_above, address - aligned),
                max_u64(own_below + PAGE, aligned + appetite.least - address));
    return run_of(fault, state_at(fault, address), near.bounds);
}

static Status fill_and_map(const Fault *fault, Range run, Frame first,
                           Lease *lease)
{
    size_t count = range_size(run) / PAGE;

    if (lease) {
        uint64_t offset = region_offset(fault->region, run.start);

        TRY(frames_load(
            first, &lease->memory, offset - lease->offsets.start,
            min_u64(range_size(run), fault->region->padding - offset)));
    } else if (frame_at(fault, fault->address)) {
        TRY(frames_copy(
            first, span_entry(fault->span, run.start + fault->shift), count));
    }
    return space_install(fault->space, run, fault->space->pool, first * PAGE,
                         fault->region->rights);
}

/* They hold copies of the lease's pages or of shared frames, or else zeros. */
static Status map_new(const Fault *fault, Appetite appetite, Lease *lease)
{
    Range run = choose_run(fault, appetite);
    Frame first;
    size_t count =
        frames_take(fault->table->account, range_size(run) / PAGE, &first);

    if (count == 0) {
        return ERR_NO_MEMORY;
    }
    run.start = min_u64(fault->address, run.end - count * PAGE);
    run.end = run.start + count * PAGE;

    Status status = fill_and_map(fault, run, first, lease);
    if (status != ERR_NONE) {
        frames_free(first, count);
        return status;
    }
    table_set(fault->table, fault->span,
              (Range){ run.start + fault->shift, run.end + fault->shift },
              first);
    return ERR_NONE;
}

/* Pages of files */

/* Of an executable. A debugger can change only what has been copied. */
static bool is_small_data(const Region *region)
{
    return (region->rights & RIGHT_WRITE) &&
           region->padding - region_offset(region, region->range.start) <=
               SMALL_DATA;
}

static Status map_leased(Fault *fault, Lease *lease)
{
    const Region *region = fault->region;
    uint64_t offset = region_offset(region, fault->address);
    uint64_t whole_end = align_down(region->padding, PAGE);
    unsigned rights = region->rights & lease->rights;

    if (region->rights & RIGHT_EXECUTE & ~lease->rights) {
        return ERR_NO_RIGHT;
    }
    if (is_small_data(region) && !region->is_shared &&
        lease->offsets.end >= region->padding) {
        fault_limit(fault, offset - lease->offsets.start,
                    align_up(region->padding, PAGE) - offset + HOT_BSS);
        return map_new(fault, all_at_once, lease);
    }
    fault_limit(fault, offset - lease->offsets.start,
                lease->offsets.end - offset);
    if (!region->is_shared &&
        (fault->is_write || offset >= whole_end || is_small_data(region))) {
        fault_limit(fault, UINT64_MAX,
                    align_up(min_u64(region->padding - offset, SPAN), PAGE));
        return map_new(fault, is_small_data(region) ? all_at_once : for_copies,
                       lease);
    }
    fault_limit(fault, UINT64_MAX, whole_end - offset);

    Range run = run_of(fault, PAGE_ABSENT, fault->bounds);
    return space_install(fault->space, run, lease->memory.selector,
                         region_offset(region, run.start) -
                             lease->offsets.start,
                         region->is_shared ? rights : rights & ~RIGHT_WRITE);
}

static bool lease_is_revoked(const Lease *lease)
{
    CapInfo info;

    return SYSCALL_QUERY(inspect_cap, &info,
                         .capability = lease->memory.selector) != ERR_NONE;
}

static Status map_file(Fault *fault)
{
    const Region *region = fault->region;
    uint64_t offset = region_offset(region, fault->address);
    Lease *lease;

    if (offset >= region->padding) {
        uint64_t below = align_down(offset - region->padding, PAGE);

        if (below < HOT_BSS) {
            fault_limit(fault, below, HOT_BSS - below);
            return map_new(fault, all_at_once, NULL);
        }
        fault_limit(fault, below, UINT64_MAX);
        return map_new(fault, for_zeros, NULL);
    }
    TRY(lease_find(region->file, offset, region->is_shared && fault->is_write,
                   &lease));

    /*
     * If the lease was revoked, the VMA will fault again and get a new one. A
     * VPE that has just ended gives the same errors.
     */
    Status status = map_leased(fault, lease);
    if ((status == ERR_REVOKED || status == ERR_EMPTY_SELECTOR) &&
        lease_is_revoked(lease)) {
        lease_drop(lease);
        return ERR_NONE;
    }
    return status;
}

static Status fault_locate(Fault *fault)
{
    const Region *region = fault->region;

    fault->table = &fault->space->table;
    TRY(table_reach(fault->table, fault->address, &fault->span));
    fault->bounds = range_clip(region_range(region), span_range(fault->span));
    if (region->memory) {
        uint64_t offset = region_offset(region, fault->address);

        fault->table = &region->memory->table;
        fault->shift = offset - fault->address;
        fault_limit(fault, offset % SPAN, SPAN - offset % SPAN);
        return table_reach(fault->table, offset, &fault->span);
    }
    return ERR_NONE;
}

Status fault_resolve(Space *space, uint64_t address, unsigned access)
{
    Fault fault = { .space = space,
                    .region = regions_find(&space->regions, address),
                    .address = align_down(address, PAGE),
                    .is_write = access == RIGHT_WRITE };

    if (!fault.region) {
        return ERR_NOT_MAPPED;
    }
    if (access == RIGHT_READ ? fault.region->rights == 0
                             : !(fault.region->rights & access)) {
        return ERR_NO_RIGHT;
    }
    TRY(fault_locate(&fault));

    PageState state = state_at(&fault, fault.address);
    if (state == PAGE_SHARED && fault.is_write) {
        return map_new(&fault, for_copies, NULL);
    }
    if (state != PAGE_ABSENT) {
        return map_present(&fault);
    }
    if (fault.region->file) {
        return map_file(&fault);
    }
    return map_new(&fault,
                   address < LAYOUT_START_INFO_END ? for_start_info : for_zeros,
                   NULL);
}

/*
 * Its text and its small data come first in its space, and it uses them all. If
 * one of these fails, the program's own fault will say so.
 */
void faults_anticipate(Space *space, bool is_new_program)
{
    unsigned left = FIRST_REGIONS;

    FOR_EACH_REGION (region, &space->regions, EVERYTHING) {
        if (region->file && !region->is_shared &&
            ((region->rights & RIGHT_EXECUTE) ||
             (is_new_program && is_small_data(region)))) {
            (void)fault_resolve(space, region->range.start, RIGHT_READ);
        }
        if (--left == 0) {
            break;
        }
    }
}
