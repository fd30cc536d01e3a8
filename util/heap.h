/*
 * Binary heaps whose entries are part of their elements, the earliest on top
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_HEAP_H
#define UTIL_HEAP_H

#include "util/macros.h"

typedef struct HeapEntry {
    uint64_t time;
    uint32_t position; /* zero unless it is in a heap */
} HeapEntry;

typedef struct Heap {
    /* From position 1 on. The children of n are at 2n and 2n + 1. */
    HeapEntry **entries;
    size_t count;
} Heap;

/* NULL if it is empty */
static inline HeapEntry *heap_top(const Heap *heap)
{
    return heap->count > 0 ? heap->entries[1] : NULL;
}

static inline void heap_put(Heap *heap, HeapEntry *entry, size_t position)
{
    heap->entries[position] = entry;
    entry->position = position;
}

/* Fills a gap with the entry, or with others to make room for it. */
static inline void heap_sift(Heap *heap, HeapEntry *entry, size_t gap)
{
    HeapEntry **entries = heap->entries;

    while (gap > 1 && entries[gap / 2]->time > entry->time) {
        heap_put(heap, entries[gap / 2], gap);
        gap /= 2;
    }
    for (size_t child; (child = 2 * gap) <= heap->count; gap = child) {
        child += child < heap->count &&
                 entries[child + 1]->time < entries[child]->time;
        if (entries[child]->time >= entry->time) {
            break;
        }
        heap_put(heap, entries[child], gap);
    }
    heap_put(heap, entry, gap);
}

/* The array must have room for it. */
static inline void heap_add(Heap *heap, HeapEntry *entry, uint64_t time)
{
    entry->time = time;
    heap_sift(heap, entry, ++heap->count);
}

/* Takes an entry out, if it is in. */
static inline void heap_remove(Heap *heap, HeapEntry *entry)
{
    if (entry->position != 0) {
        HeapEntry *last = heap->entries[heap->count--];

        if (last != entry) {
            heap_sift(heap, last, entry->position);
        }
        entry->position = 0;
    }
}

#endif
