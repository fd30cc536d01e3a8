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

/* Records get so much memory. The rest is for payers and the backend. */
#define RECORDS_EIGHTHS 7

/* A smaller quota holds so few pipes that one payer may need all of them. */
#define LEAST_TO_SHARE (UINT64_C(2) << 20)

/*
 * Records of one kind. The heap bounds their bytes. Their number is counted
 * too, for the limits of payers within others.
 */
struct RecordKind {
    Stock pieces;
    uint64_t bytes;
};

/* A handle may be the only one for an open file, and for its inode or pipe. */
RecordKind handle_records = {
    { .kind = STOCK_FILES, .ratio = USUAL_RATIO, .total = UINT32_MAX },
    sizeof(Handle) + 384,
};
RecordKind lock_records = {
    { .kind = STOCK_LOCKS, .ratio = USUAL_RATIO, .total = UINT32_MAX },
    80,
};

static Stock heap = { .kind = STOCK_HEAP, .ratio = USUAL_RATIO };
static Stock dram = { .kind = STOCK_DRAM };
static Stock objects = { .kind = STOCK_OBJECTS, .ratio = USUAL_RATIO };

void stocks_start(void)
{
    heap.total = server_room().memory / 8 * RECORDS_EIGHTHS;
}

bool records_may_take(const Payer *payer, const RecordKind *kind,
                      unsigned count)
{
    return payer_may_take(payer, &heap, count * kind->bytes) &&
           payer_may_take(payer, &kind->pieces, count);
}

void record_charge(Payer *payer, RecordKind *kind)
{
    payer_charge(payer, &heap, kind->bytes);
    payer_charge(payer, &kind->pieces, 1);
}

void record_refund(Payer *payer, RecordKind *kind)
{
    payer_refund(payer, &heap, kind->bytes);
    payer_refund(payer, &kind->pieces, 1);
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
