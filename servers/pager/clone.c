/*
 * Cloning an address space, and giving the clone's pages back
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/pager/pager.h"

/* Copy-on-write (thesis 5.12.4): a shared frame is never mapped writable. */
Status space_clone(Space *space, Space *source)
{
    Regions *regions = &source->regions;

    for (size_t i = 0; i < regions->count; i++) {
        const Region *region = &regions->all[i];

        if (!region->is_shared && (region->rights & RIGHT_WRITE)) {
            TRY(space_withdraw(source, region->range));
        }
    }
    TRY(regions_reserve(&space->regions, EVERYTHING, regions->count));
    regions_copy(&space->regions, regions, EVERYTHING, LAYOUT_START_INFO);
    return table_share(&space->table, &source->table);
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
        if (is_news(span, lenders, at) && is_private(lender, at)) {
            frame_hold(*span_entry(span, at));
            table_set(&lender->table, lenders, (Range){ at, at + PAGE },
                      *span_entry(span, at));
        }
    }
    return ERR_NONE;
}

Status space_give_back(Space *space, Range range, Space *lender)
{
    const Table *table = &space->table;

    for (size_t i = table_search(table, range.start);
         i < table->count && table->spans[i]->start < range.end; i++) {
        Span *span = table->spans[i];

        if (span->count > 0) {
            TRY(give_back_span(space, span, range_clip(range, span_range(span)),
                               lender));
        }
    }
    return ERR_NONE;
}
