/*
 * The account of what is mapped in a VPE with a pager
 *
 * It is a sorted table of ranges that do not overlap. Neighbours that are alike
 * are one range. It lies in the program's own memory, so a clone has a copy.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_RANGES_H
#define POSIX_RANGES_H

#include <stdbool.h>
#include <stdint.h>

#include "abi/error.h"

typedef struct Range {
    uint64_t start;
    uint64_t end;
    uint16_t rights;
    bool is_internal;

    /* Tells apart the mappings of files, which may end early. Otherwise zero */
    uint32_t file;
} Range;

#pragma GCC visibility push(hidden)

/* The first range that ends above the address, or else ranges_end() */
const Range *ranges_find(uint64_t address);
const Range *ranges_begin(void);
const Range *ranges_end(void);

/*
 * Makes room for two of the changes below, which therefore cannot fail. Like
 * them, it ends the life of pointers into the table.
 */
Status ranges_reserve(void);

void ranges_put(Range range);
void ranges_remove(uint64_t start, uint64_t end);
void ranges_protect(uint64_t start, uint64_t end, unsigned rights);

#pragma GCC visibility pop

#endif
