/*
 * Sets of intervals that do not overlap, as AVL trees
 *
 * The entries lie in one array and name each other by number, so the array can
 * be moved or copied as it is. Its owner provides it, and sees to it that there
 * is room. An entry is any struct that begins with an Interval.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_INTERVALS_H
#define UTIL_INTERVALS_H

#include "util/macros.h"

#define INTERVALS_MAX UINT16_MAX

/* It is packed, so that an entry can use the rest of its last word. */
typedef struct __attribute__((packed, aligned(2))) Interval {
    uint64_t start;
    uint64_t end;
    uint16_t children[2]; /* the lower and the higher, from 1; zero is none */
    uint8_t height;
} Interval;

/* Notes in an entry what it likes of its subtree. A child may be NULL. */
typedef void IntervalSummary(void *entry, const void *lower,
                             const void *higher);

typedef struct Intervals {
    void *entries;
    size_t entry_size;
    IntervalSummary *summarize; /* or NULL */
    uint16_t count;
    uint16_t touched; /* the entries beyond have never been used */
    uint16_t root;
    uint16_t first_free;
} Intervals;

static inline void *intervals_entry(const Intervals *set, unsigned number)
{
    return number ? (char *)set->entries + (number - 1) * set->entry_size
                  : NULL;
}

/* The first entry that ends above the address, or NULL */
static inline void *intervals_find(const Intervals *set, uint64_t address)
{
    char *entries = set->entries;
    size_t size = set->entry_size;
    Interval *found = NULL;

    for (size_t number = set->root; number;) {
        Interval *entry = (Interval *)(entries + (number - 1) * size);

        if (entry->end <= address) {
            number = entry->children[1];
        } else if (entry->start <= address) {
            return entry;
        } else {
            found = entry;
            number = entry->children[0];
        }
    }
    return found;
}

/* The first entry that overlaps these addresses, or NULL */
static inline void *intervals_first(const Intervals *set, uint64_t start,
                                    uint64_t end)
{
    Interval *entry = start < end ? intervals_find(set, start) : NULL;

    return entry && entry->start < end ? entry : NULL;
}

#pragma GCC visibility push(hidden)

/* Adds a copy of an entry, and returns that. No other entry moves. */
void *intervals_insert(Intervals *set, const void *entry);
void intervals_remove(Intervals *set, void *entry);

/* For a set with summaries, after an entry's ends have changed in place */
void intervals_refresh(Intervals *set, const void *entry);

#pragma GCC visibility pop

#endif
