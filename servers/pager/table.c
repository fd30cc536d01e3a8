/*
 * Tables from addresses to frames: a binary search for the span, and an index
 * within it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <assert.h>
#include <string.h>

#include "servers/pager/pager.h"

size_t table_search(const Table *table, uint64_t address)
{
    size_t low = 0;
    size_t high = table->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (table->spans[middle]->start + SPAN <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* The first span that overlaps the range, or NULL */
static Span *table_first(const Table *table, Range range)
{
    size_t index = table_search(table, range.start);

    return range.start < range.end && index < table->count &&
                   table->spans[index]->start < range.end
               ? table->spans[index]
               : NULL;
}

static Span *table_next(const Table *table, const Span *span, Range range)
{
    return table_first(table, (Range){ span->start + SPAN, range.end });
}

Status table_reach(Table *table, uint64_t address, Span **span)
{
    size_t index = table_search(table, address);

    if (index < table->count && table->spans[index]->start <= address) {
        *span = table->spans[index];
        return ERR_NONE;
    }
    if (table->count == table->capacity) {
        Span **spans = account_grow(table->account, table->spans,
                                    sizeof(Span *), &table->capacity, 1);

        if (!spans) {
            return ERR_NO_MEMORY;
        }
        table->spans = spans;
    }
    *span = account_allocate(table->account, sizeof(Span));
    if (!*span) {
        return ERR_NO_MEMORY;
    }
    (*span)->start = align_down(address, SPAN);
    (*span)->used = (Range){ (*span)->start + SPAN, (*span)->start };
    memmove(table->spans + index + 1, table->spans + index,
            (table->count++ - index) * sizeof(Span *));
    table->spans[index] = *span;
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
    for (Span *span = table_first(table, range); span;
         span = table_next(table, span, range)) {
        span_clear(table, span, range_clip(range, span_range(span)));
    }
}

void table_prune(Table *table, Range range,
                 bool (*is_unused)(const Table *table, Range span))
{
    size_t kept = table_search(table, range.start);
    size_t index = kept;

    for (; index < table->count && table->spans[index]->start < range.end;
         index++) {
        Span *span = table->spans[index];

        if (span->count == 0 && is_unused(table, span_range(span))) {
            account_free(table->account, span, sizeof(*span));
        } else {
            table->spans[kept++] = span;
        }
    }
    if (kept < index) {
        memmove(table->spans + kept, table->spans + index,
                (table->count - index) * sizeof(Span *));
        table->count -= index - kept;
    }
}

/* The pages of one span go to no more than two. */
Status table_prepare_move(Table *table, Range from, uint64_t to)
{
    for (Span *span = table_first(table, from); span;
         span = table_next(table, span, from)) {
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
        Span *target = table_first(table, (Range){ to, to + PAGE });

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
    for (Span *span = table_first(table, from); span;
         span = table_next(table, span, from)) {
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
    for (size_t index = 0; index < table->count; index++) {
        Span *span = table->spans[index];

        span_clear(table, span, span_range(span));
        account_free(table->account, span, sizeof(*span));
    }
    account_free(table->account, table->spans,
                 table->capacity * sizeof(Span *));
}
