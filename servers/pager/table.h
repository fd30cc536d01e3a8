/*
 * Tables that say which frame holds a page
 *
 * The kernel's mappings are only a cache of these, which a fault refills.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAGER_TABLE_H
#define PAGER_TABLE_H

#include "servers/pager/frame.h"

/* The frames of an aligned 2 MiB, which is as much as one MAP can cover */
typedef struct Span {
    uint64_t start;
    size_t count; /* of the entries that hold a frame */
    Range used;   /* none outside these addresses does */
    Frame frames[SPAN_PAGES];
} Span;

typedef struct TableEntry {
    Interval range;
    Span *span;
} TableEntry;

typedef struct Table {
    Account *account;
    Intervals spans; /* of TableEntry */
    size_t capacity;
} Table;

static inline Table table_empty(Account *account)
{
    return (Table){ account, .spans.entry_size = sizeof(TableEntry) };
}

static inline Range span_range(const Span *span)
{
    return (Range){ span->start, span->start + SPAN };
}

static inline Frame *span_entry(Span *span, uint64_t address)
{
    return &span->frames[(address - span->start) / PAGE];
}

/* The first span that overlaps these addresses, or NULL */
Span *table_first(const Table *table, uint64_t start, uint64_t end);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_SPAN(span, table, within)                                    \
    for (Span *span = table_first(table, (within).start, (within).end); span; \
         span = table_first(table, span->start + SPAN, (within).end))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Finds the address's span, or makes it. */
Status table_reach(Table *table, uint64_t address, Span **span);

/* Takes over frames in a row, in place of those that were there. */
void table_set(Table *table, Span *span, Range range, Frame first);

void table_clear(Table *table, Range range);

/* Frees the empty spans in the range for which `is_unused` holds. */
void table_prune(Table *table, Range range,
                 bool (*is_unused)(const Table *table, Range span));

/* A move cannot fail once it is prepared. Its destination must be clear. */
Status table_prepare_move(Table *table, Range from, uint64_t to);
void table_move(Table *table, Range from, uint64_t to);

/* Has a span share another's frames in a range, where it has none itself. */
void table_share(Table *table, Span *span, Span *source, Range range);

void table_destroy(Table *table);

#endif
