/*
 * Typed pools, which the kernel has in place of a heap
 *
 * Each is as large as the quotas together allow, so none ever runs out. Entries
 * that were never needed are never touched, and cost the host nothing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_POOL_H
#define KERNEL_POOL_H

#include "abi/external.h"
#include "util/macros.h"

#define KERNEL_MAX_OBJECTS 131072
#define KERNEL_MAX_VPES DTU_CONTEXTS

typedef struct Pool {
    void *entries;
    size_t entry_size;
    size_t capacity;
    size_t touched;
    size_t in_use;
    void *first_free; /* the first word of a free entry leads to the next */
} Pool;

#define DEFINE_POOL(name, Type, count) \
    static Type name##_entries[count]; \
    Pool name = { name##_entries, sizeof(Type), count, 0, 0, NULL }

/* Semaphores share the send gates' pool, since the quotas bound their sum. */
extern Pool cap_pool, vpe_pool, receive_gate_pool, send_gate_pool, service_pool,
    session_pool, quota_pool, table_pool;

void pools_init(void);

/* The entry is all zeros. */
void *pool_take(Pool *pool);
void pool_return(Pool *pool, void *entry);

#endif
