/*
 * The servers' malloc, to which the linker turns their calls
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/heap.h"

#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

#define MAX_BLOCKS 65536

/* NOLINTBEGIN: the linker's names */
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);
void __wrap_free(void *block);
/* NOLINTEND */

static void *blocks[MAX_BLOCKS];
static unsigned block_count;
static unsigned until_failure;

static bool fails(void)
{
    return until_failure > 0 && --until_failure == 0;
}

static void *remember(void *block)
{
    REQUIRE(block && block_count < MAX_BLOCKS);
    blocks[block_count++] = block;
    return block;
}

static void *forget(void *block)
{
    for (unsigned i = block_count; block && i-- > 0;) {
        if (blocks[i] == block) {
            blocks[i] = blocks[--block_count];
            break;
        }
    }
    return block;
}

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : remember(malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : remember(calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    return fails() ? NULL : remember(realloc(forget(block), size));
}

void __wrap_free(void *block)
{
    free(forget(block));
}

unsigned heap_blocks(void)
{
    return block_count;
}

void heap_fail_at(unsigned number)
{
    until_failure = number;
}

void heap_free_all(void)
{
    while (block_count > 0) {
        free(blocks[--block_count]);
    }
}
