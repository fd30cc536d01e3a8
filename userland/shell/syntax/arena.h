/*
 * Memory that is freed all at once, for the tree of one command line
 *
 * A zeroed Arena is an empty one. As in memory.h, no function here fails.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_ARENA_H
#define SHELL_ARENA_H

#include <stddef.h>

typedef struct Arena {
    struct ArenaBlock *blocks;
} Arena;

/* Returns zeroed memory. */
void *arena_allocate(Arena *arena, size_t size);
char *arena_string(Arena *arena, const char *bytes, size_t length);
void arena_free(Arena *arena);

#endif
