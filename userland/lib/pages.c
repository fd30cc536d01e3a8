/*
 * Memory for receive buffers and a server's tables
 *
 * It comes from the POSIX layer's account of the address space, below any C
 * library, so it is there in every program and never collides with a heap.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"
#include "userland/posix/space.h"

void *pages_allocate(size_t size)
{
    uint64_t start;

    if (size == 0 || size > posix_space_size()) {
        return NULL;
    }
    size = align_up(size, LAYOUT_PAGE_SIZE);
    start = posix_space_find(size);
    if (start) {
        posix_space_map(start, size);
    }
    return (void *)start;
}

void pages_free(void *pages, size_t size)
{
    if (pages) {
        posix_space_unmap((uintptr_t)pages, align_up(size, LAYOUT_PAGE_SIZE));
    }
}

size_t pages_available(void)
{
    return posix_space_free_size();
}
