/*
 * Typed pools, which the kernel has in place of a heap
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "objects.h"
#include "panic.h"
#include "pool.h"
#include "util/string.h"

DEFINE_POOL(cap_pool, Cap, KERNEL_MAX_OBJECTS);
DEFINE_POOL(vpe_pool, Vpe, KERNEL_MAX_VPES);
DEFINE_POOL(receive_gate_pool, ReceiveGate, KERNEL_MAX_OBJECTS);
DEFINE_POOL(send_gate_pool, SendGate, KERNEL_MAX_OBJECTS);
DEFINE_POOL(service_pool, Service, KERNEL_MAX_OBJECTS);
DEFINE_POOL(session_pool, Session, KERNEL_MAX_OBJECTS);
DEFINE_POOL(quota_pool, Quota, KERNEL_MAX_OBJECTS);
DEFINE_POOL(table_pool, Table, KERNEL_MAX_OBJECTS);

void pools_init(void)
{
    Pool *const pools[] = {
        &cap_pool,     &vpe_pool,     &receive_gate_pool, &send_gate_pool,
        &service_pool, &session_pool, &quota_pool,        &table_pool,
    };

    for (size_t i = 0; i < LENGTH_OF(pools); i++) {
        pools[i]->touched = 0;
        pools[i]->in_use = 0;
        pools[i]->first_free = NULL;
    }
}

void *pool_take(Pool *pool)
{
    void *entry = pool->first_free;

    if (entry) {
        memcpy(&pool->first_free, entry, sizeof(entry));
    } else {
        ASSERT(pool->touched < pool->capacity);
        entry = (char *)pool->entries + pool->touched++ * pool->entry_size;
    }
    pool->in_use++;
    return memset(entry, 0, pool->entry_size);
}

void pool_return(Pool *pool, void *entry)
{
    memcpy(entry, &pool->first_free, sizeof(entry));
    pool->first_free = entry;
    pool->in_use--;
}
