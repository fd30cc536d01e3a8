/*
 * The account of what is mapped in a VPE with a pager
 *
 * It is a set of ranges that do not overlap. Neighbours that are alike
 * are one range. It lies in the program's own memory, so a clone has a copy.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_RANGES_H
#define POSIX_RANGES_H

#include "abi/error.h"
#include "util/intervals.h"

/* Of a range and all below it in the tree, for finding room */
typedef struct Subtree {
    uint64_t start;
    uint64_t end;
    uint64_t widest_gap;
} Subtree;

typedef struct Range {
    Interval place;
    uint8_t rights;
    bool is_internal;

    /* Zero for anonymous memory. Equal for mappings that continue one file. */
    uint64_t file;

    Subtree subtree;
} Range;

#pragma GCC visibility push(hidden)

/* The first range that ends above the address, or else NULL */
const Range *ranges_find(uint64_t address);

/* The highest free place between two addresses above zero, or else zero */
uint64_t ranges_find_room(uint64_t size, uint64_t alignment, uint64_t bottom,
                          uint64_t top);

/*
 * Makes room for two of the changes below, which therefore cannot fail. Like
 * them, it ends the life of pointers into the table.
 */
Status ranges_reserve(void);

void ranges_put(const Range *range);
void ranges_remove(uint64_t start, uint64_t end);
void ranges_protect(uint64_t start, uint64_t end, unsigned rights);

#pragma GCC visibility pop

#endif
