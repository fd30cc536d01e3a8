/*
 * Lets ASan see the use of a kernel object that is back in its pool
 *
 * The linker puts these functions in the place of the pools' own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <sanitizer/asan_interface.h>

#include "kernel/objects.h"
#include "kernel/pool.h"

typeof(pool_take) __real_pool_take, __wrap_pool_take;
typeof(pool_return) __real_pool_return, __wrap_pool_return;

void *__wrap_pool_take(Pool *pool)
{
    void *next = (char *)pool->entries + pool->touched * pool->entry_size;

    ASAN_UNPOISON_MEMORY_REGION(pool->first_free ?: next, pool->entry_size);
    return __real_pool_take(pool);
}

/* The kernel tells a free entry for a VPE by its id. */
void __wrap_pool_return(Pool *pool, void *entry)
{
    __real_pool_return(pool, entry);
    ASAN_POISON_MEMORY_REGION(entry, pool->entry_size);
    if (pool == &vpe_pool) {
        Vpe *vpe = entry;

        ASAN_UNPOISON_MEMORY_REGION(&vpe->info.id, sizeof(vpe->info.id));
    }
}
