/*
 * The program's address space: all that depends on the kind of core
 *
 * memory.c decodes Linux's calls and comes here with whole pages. On a
 * scratchpad core, scratchpad.c keeps account of them.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_SPACE_H
#define POSIX_SPACE_H

#include <stdbool.h>
#include <stdint.h>

#include "abi/helper.h"
#include "abi/layout.h"

#define HELPER_PAGE ((HelperPage *)LAYOUT_HELPER_PAGE)

/* The memory from `start` on is free, and all zeros. */
void posix_space_init(uint64_t start);

/* Whether every page of the range is free, or is mapped */
bool posix_space_is_free(uint64_t start, uint64_t size);
bool posix_space_is_mapped(uint64_t start, uint64_t size);

/* Returns a free range, far from the start of the space, or zero. */
uint64_t posix_space_find(uint64_t size);

/* Makes a free range readable and writable. It is all zeros. */
void posix_space_map(uint64_t start, uint64_t size);

/* Frees those pages of the range that are mapped. */
void posix_space_unmap(uint64_t start, uint64_t size);

/*
 * Moves a mapped range to where it can be `new_size` long, and extends it with
 * zeros. Returns the new address, or zero with nothing changed.
 */
uint64_t posix_space_move(uint64_t start, uint64_t size, uint64_t new_size);

/* The size of the whole space, and of what is free in it */
uint64_t posix_space_size(void);
uint64_t posix_space_free_size(void);

/* How many bytes from `address` on can be touched without a fault */
static inline uint64_t posix_space_reach(uint64_t address)
{
    if (address >= LAYOUT_STACK && address < HELPER_PAGE->memory_size) {
        return HELPER_PAGE->memory_size - address;
    }
    if (address >= LAYOUT_REPLIES && address < LAYOUT_POSIX_END) {
        return LAYOUT_POSIX_END - address;
    }
    return 0;
}

#endif
