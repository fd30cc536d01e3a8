/*
 * Memory that is freed all at once
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/syntax/arena.h"

#include <stdlib.h>
#include <string.h>

#include "userland/shell/memory.h"

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    max_align_t data[];
} ArenaBlock;

void *arena_allocate(Arena *arena, size_t size)
{
    ArenaBlock *block = allocate(sizeof(ArenaBlock) + size);

    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

char *arena_string(Arena *arena, const char *bytes, size_t length)
{
    return memcpy(arena_allocate(arena, length + 1), bytes, length);
}

void arena_free(Arena *arena)
{
    while (arena->blocks) {
        ArenaBlock *block = arena->blocks;

        arena->blocks = block->next;
        free(block);
    }
}
