/*
 * What the file servers share out, beside their sessions
 *
 * Handles and locks are in the server's own memory. Buffers and pipes come from
 * its quota, which other servers and the shell may have too. So what there is
 * of that is asked anew each time.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/file-server/internal.h"
#include "skerry/syscall.h"

/* Some requests go through all the handles or locks of a file. */
#define MAX_HANDLES 65536
#define MAX_LOCKS 8192

/*
 * The server's memory that each needs. A handle may be the only one for an open
 * file, and for its inode or pipe. They get a half and an eighth of it.
 */
#define HANDLE_BYTES (sizeof(Handle) + 384)
#define LOCK_BYTES 80

/* A smaller quota holds so few pipes that one payer may need all of them. */
#define LEAST_TO_SHARE (UINT64_C(2) << 20)

Stock handle_stock = { .kind = STOCK_FILES, .ratio = USUAL_RATIO };
Stock lock_stock = { .kind = STOCK_LOCKS, .ratio = USUAL_RATIO };

static Stock dram = { .kind = STOCK_DRAM };
static Stock objects = { .kind = STOCK_OBJECTS, .ratio = USUAL_RATIO };

void stocks_start(void)
{
    size_t memory = server_room().memory;

    handle_stock.total = min_u64(MAX_HANDLES, memory / 2 / HANDLE_BYTES);
    lock_stock.total = min_u64(MAX_LOCKS, memory / 8 / LOCK_BYTES);
}

static Status check_quota(const Payer *payer, uint64_t size, bool is_optional)
{
    QuotaInfo quota;

    TRY(SYSCALL_QUERY(inspect_quota, &quota, .quota = SEL_QUOTA));
    dram.ratio = is_optional ? 1 : USUAL_RATIO;
    dram.total = dram.used + quota.limit.memory - quota.used.memory;
    objects.total = objects.used + quota.limit.objects - quota.used.objects;
    if (!is_optional && quota.limit.memory < LEAST_TO_SHARE) {
        return ERR_NONE;
    }
    if (!payer_may_take(payer, &dram, size)) {
        return ERR_MEMORY_QUOTA;
    }
    return payer_may_take(payer, &objects, 1) ? ERR_NONE : ERR_OBJECT_QUOTA;
}

Status paid_memory_create(Payer *payer, MemoryGate *memory, uint64_t size,
                          bool is_optional)
{
    TRY(check_quota(payer, size, is_optional));
    TRY(memory_gate_create(memory, size, RIGHT_READ | RIGHT_WRITE));
    payer_charge(payer, &dram, size);
    payer_charge(payer, &objects, 1);
    return ERR_NONE;
}

void paid_memory_destroy(Payer *payer, MemoryGate *memory, uint64_t size)
{
    memory_gate_destroy(memory);
    payer_refund(payer, &dram, size);
    payer_refund(payer, &objects, 1);
}
