/*
 * Pages, spans, and ranges of them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAGER_RANGE_H
#define PAGER_RANGE_H

#include "abi/layout.h"
#include "util/macros.h"

#define PAGE ((uint64_t)LAYOUT_PAGE_SIZE)
#define SPAN ((uint64_t)LAYOUT_MAP_SPAN)
#define SPAN_PAGES (SPAN / PAGE)

/* Addresses, offsets or numbers, from `start` up to `end` */
typedef struct Range {
    uint64_t start;
    uint64_t end;
} Range;

#define EVERYTHING ((Range){ LAYOUT_START_INFO, LAYOUT_PAGED_END })

static inline uint64_t range_size(Range range)
{
    return range.end - range.start;
}

static inline Range range_clip(Range range, Range bounds)
{
    return (Range){ max_u64(range.start, bounds.start),
                    min_u64(range.end, bounds.end) };
}

#endif
