/*
 * Tables from addresses to frames: a tree of spans, each an array of frames
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <assert.h>

#include "servers/pager/table.h"

Span *table_first(const Table *table, uint64_t start, uint64_t end)
{
    const TableEntry *entry = intervals_first(&table->spans, start, end);

    return entry ? entry->span : NULL;
}

Status table_reach(Table *table, uint64_t address, Span **span)
{
    uint64_t start = align_down(address, SPAN);

    *span = table_first(table, start, start + SPAN);
    if (*span) {
        return ERR_NONE;
    }
    TRY(account_grow(table->account, &table->spans, &table->capacity,
                     table->spans.count + 1));
    *span = account_allocate(table->account, sizeof(Span));
    if (!*span) {
        return ERR_NO_MEMORY;
    }
    (*span)->start = start;
    (*span)->used = (Range){ start + SPAN, start };
    intervals_insert(&table->spans,
                     &(TableEntry){ .range = { start, start + SPAN }, *span });
    return ERR_NONE;
}

static void span_use(Span *span, Range range)
{
    span->used = (Range){ min_u64(span->used.start, range.start),
                          max_u64(span->used.end, range.end) };
}

static void span_clear(Table *table, Span *span, Range range)
{
    range = range_clip(range, span->used);
    if (span->count > 0 && range.start < range.end) {
        size_t released = frames_release(span_entry(span, range.start),
                                         range_size(range) / PAGE);

        span->count -= released;
        table->account->frames -= released;
        if (range.end == span->used.end) {
            span->used.end = range.start;
        }
    }
}

void table_set(Table *table, Span *span, Range range, Frame first)
{
    Frame *entries = span_entry(span, range.start);
    size_t count = range_size(range) / PAGE;

    span_clear(table, span, range);
    span_use(span, range);
    for (size_t i = 0; i < count; i++) {
        entries[i] = first + i;
    }
    span->count += count;
    table->account->frames += count;
}

void table_clear(Table *table, Range range)
{
    FOR_EACH_SPAN (span, table, range) {
        span_clear(table, span, range_clip(range, span_range(span)));
    }
}

void table_prune(Table *table, Range range,
                 bool (*is_unused)(const Table *table, Range span))
{
    TableEntry *entry;

    while ((entry = intervals_first(&table->spans, range.start, range.end))) {
        Span *span = entry->span;

        range.start = span->start + SPAN;
        if (span->count == 0 && is_unused(table, span_range(span))) {
            intervals_remove(&table->spans, entry);
            account_free(table->account, span, sizeof(*span));
        }
    }
}

/* The pages of one span go to no more than two. */
Status table_prepare_move(Table *table, Range from, uint64_t to)
{
    FOR_EACH_SPAN (span, table, from) {
        Range part = range_clip(from, span_range(span));
        Span *target;

        if (span->count > 0) {
            TRY(table_reach(table, to + (part.start - from.start), &target));
            TRY(table_reach(table, to + (part.end - PAGE - from.start),
                            &target));
        }
    }
    return ERR_NONE;
}

static void page_move(Table *table, Span *span, uint64_t from, uint64_t to)
{
    Frame *entry = span_entry(span, from);

    if (*entry) {
        Span *target = table_first(table, to, to + PAGE);

        assert(target);
        *span_entry(target, to) = *entry;
        *entry = 0;
        span_use(target, (Range){ to, to + PAGE });
        target->count++;
        span->count--;
    }
}

void table_move(Table *table, Range from, uint64_t to)
{
    FOR_EACH_SPAN (span, table, from) {
        Range part = range_clip(from, span_range(span));

        for (uint64_t at = part.start; at < part.end && span->count > 0;
             at += PAGE) {
            page_move(table, span, at, to + (at - from.start));
        }
    }
}

void table_share(Table *table, Span *span, Span *source, Range range)
{
    const Frame *from = span_entry(source, range.start);
    Frame *to = span_entry(span, range.start);
    size_t count = 0;

    for (size_t i = 0; i < range_size(range) / PAGE; i++) {
        if (from[i]) {
            to[i] = from[i];
            frame_hold(from[i]);
            count++;
        }
    }
    span_use(span, range);
    span->count += count;
    table->account->frames += count;
}

void table_destroy(Table *table)
{
    Span *span;

    for (uint64_t at = 0; (span = table_first(table, at, UINT64_MAX));) {
        at = span->start + SPAN;
        span_clear(table, span, span_range(span));
        account_free(table->account, span, sizeof(*span));
    }
    account_free(table->account, table->spans.entries,
                 table->capacity * sizeof(TableEntry));
}
