/*
 * Memory for the library's own use: receive buffers, tables and strings
 *
 * It comes from the POSIX layer's account of the address space, below any C
 * library, so it is there in every program and never collides with a heap.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"
#include "userland/posix/memory/space.h"

void *pages_allocate(size_t size)
{
    return posix_allocate_pages(size);
}

void pages_free(void *pages, size_t size)
{
    if (pages) {
        posix_free_pages(pages, size);
    }
}

size_t pages_available(void)
{
    return posix_space->usage().free;
}
