/*
 * Cloning an address space, and giving the clone's pages back
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/pager/clone.h"
#include "servers/pager/fault.h"

/* Up to this size, copying a run costs less than its faults would. */
#define SMALL_RUN (192 * PAGE)

/* The most that one clone copies at once */
#define COPY_BUDGET (2 * SMALL_RUN)

/* Such copies may never be needed, so they stop at this part of the pool. */
#define COPYING_FRACTION 16

typedef struct Cloning {
    Space *space;
    Space *source;
    uint64_t budget;

    /* Where it is */
    const Region *region;
    Span *span;
    Span *original;
} Cloning;

/* Gives the clone its own frames for a run, if they are to be had cheaply. */
static bool copy_run(Cloning *cloning, Range run)
{
    Space *space = cloning->space;
    size_t wanted = range_size(run) / PAGE;
    Frame first;

    if (range_size(run) > min_u64(SMALL_RUN, cloning->budget)) {
        return false;
    }

    size_t count = frames_take(space->table.account, wanted, &first);
    if (count == 0) {
        return false;
    }
    if (count < wanted ||
        frames_copy(first, span_entry(cloning->original, run.start), count) !=
            ERR_NONE) {
        frames_free(first, count);
        return false;
    }
    table_set(&space->table, cloning->span, run, first);
    cloning->budget -= range_size(run);

    /* If this fails, a fault tries again. */
    (void)space_install(space, run, space->pool, first * PAGE,
                        cloning->region->rights);
    return true;
}

/* The first pages in a row that have frames. It is empty if none has. */
static Range first_run(Span *span, Range range)
{
    const Frame *entry = span_entry(span, range.start);
    Range run;

    for (run.start = range.start; run.start < range.end && !*entry; entry++) {
        run.start += PAGE;
    }
    for (run.end = run.start; run.end < range.end && *entry; entry++) {
        run.end += PAGE;
    }
    return run;
}

/* Copy-on-write (thesis 5.12.4): a shared frame is never mapped writable. */
static Status clone_pages(Cloning *cloning, Range range)
{
    if (cloning->region->rights & RIGHT_WRITE) {
        Range run;

        while (range_size(run = first_run(cloning->original, range)) > 0 &&
               copy_run(cloning, run)) {
            range.start = run.end;
        }
        if (range_size(run) == 0) {
            return ERR_NONE;
        }
        range.start = run.start;
        TRY(space_withdraw(cloning->source, range));
    }
    table_share(&cloning->space->table, cloning->span, cloning->original,
                range);
    return ERR_NONE;
}

static Status clone_region(Cloning *cloning)
{
    Range whole = region_range(cloning->region);

    FOR_EACH_SPAN (original, &cloning->source->table, whole) {
        Range range = range_clip(whole, original->used);

        cloning->original = original;
        if (original->count > 0 && range.start < range.end) {
            TRY(table_reach(&cloning->space->table, range.start,
                            &cloning->span));
            TRY(clone_pages(cloning, range));
        }
    }
    return ERR_NONE;
}

Status space_clone(Space *space, Space *source, bool is_eager)
{
    bool may_copy =
        is_eager && frame_stock.used < frame_stock.total / COPYING_FRACTION;
    Cloning cloning = { space, source, .budget = may_copy ? COPY_BUDGET : 0 };

    TRY(regions_clone(&space->regions, &source->regions));
    FOR_EACH_REGION (region, &source->regions, EVERYTHING) {
        cloning.region = region;
        TRY(clone_region(&cloning));
    }
    if (is_eager) {
        faults_anticipate(space, false);
    }
    return ERR_NONE;
}

static bool is_private(const Space *space, uint64_t address)
{
    const Region *region = regions_find(&space->regions, address);

    return region && !region->is_shared;
}

/* Whether a frame of the clone's is to replace the lender's at that address */
static bool is_news(Span *span, Span *lenders, uint64_t address)
{
    Frame frame = *span_entry(span, address);

    return frame && frame != *span_entry(lenders, address);
}

static Status give_back_span(Space *space, Span *span, Range range,
                             Space *lender)
{
    Span *lenders;

    TRY(table_reach(&lender->table, span->start, &lenders));
    while (range.start < range.end && !is_news(span, lenders, range.start)) {
        range.start += PAGE;
    }
    if (range_size(range) == 0) {
        return ERR_NONE;
    }
    while (!is_news(span, lenders, range.end - PAGE)) {
        range.end -= PAGE;
    }
    TRY(space_withdraw(space, range));
    TRY(space_withdraw(lender, range));
    for (uint64_t at = range.start; at < range.end; at += PAGE) {
        Range page = { at, at + PAGE };

        if (is_news(span, lenders, at) && is_private(lender, at)) {
            frame_hold(*span_entry(span, at));
            table_set(&lender->table, lenders, page, *span_entry(span, at));
            table_clear(&space->table, page);
        }
    }
    return ERR_NONE;
}

Status space_give_back(Space *space, Range range, Space *lender)
{
    FOR_EACH_SPAN (span, &space->table, range) {
        Range part = range_clip(range, span->used);

        if (part.start < part.end) {
            TRY(give_back_span(space, span, part, lender));
        }
    }
    return ERR_NONE;
}
