/*
 * What a process costs the server itself, beside the quota of its job
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/process/table.h"
#include "skerry/syscall.h"
#include "skerry/vpe.h"

/* A process may be alone in its family, within its limits and in its job. */
#define RECORD_BYTES (sizeof(Process) + sizeof(Family) + 2 * sizeof(Job))

/* Of the server's memory. The rest is for payers, and what malloc wastes. */
#define RECORDS_FRACTION 2

static Stock watches = { .kind = STOCK_OBJECTS, .ratio = USUAL_RATIO };
static Stock records = { .kind = STOCK_HEAP, .ratio = USUAL_RATIO };
static Stock flat = { .kind = STOCK_DRAM, .ratio = USUAL_RATIO };

Status cost_check(const Payer *payer)
{
    ServerRoom room = server_room();

    watches.total = room.watches;
    records.total = room.memory / RECORDS_FRACTION;
    return payer_may_take(payer, &watches, 1) &&
                   payer_may_take(payer, &records, RECORD_BYTES)
               ? ERR_NONE
               : ERR_TOO_MANY_PROCESSES;
}

void cost_charge(const Process *process)
{
    payer_charge(process->payer, &watches, 1);
    payer_charge(process->payer, &records, RECORD_BYTES);
}

void cost_refund_life(const Process *process)
{
    if (process->is_flat) {
        payer_refund(process->payer, &flat, process->info.memory_size);
    }
    payer_refund(process->payer, &watches, 1);
}

void cost_refund_record(const Process *process)
{
    payer_refund(process->payer, &records, RECORD_BYTES);
}

/* The pieces are large, so a process has to leave a whole one for the shell. */
static Status check_flat(const Process *process)
{
    uint64_t size = process->info.memory_size;
    QuotaInfo quota;

    if (!process->keeper->process) {
        return ERR_NONE;
    }
    TRY(SYSCALL_QUERY(inspect_quota, &quota, .quota = SEL_QUOTA));
    flat.total = flat.used + quota.limit.memory - quota.used.memory;
    return flat.total - flat.used >= 2 * size &&
                   payer_may_take(process->payer, &flat, size)
               ? ERR_NONE
               : ERR_MEMORY_QUOTA;
}

Status cost_map_flat(Process *process)
{
    Selector memory = process->caps + PROCESS_CAPS;
    Status status;

    if (process->info.kind != PE_PAGED) {
        return ERR_NOT_PAGED;
    }
    if (process->is_flat) {
        return ERR_SELECTOR_IN_USE;
    }
    TRY(check_flat(process));
    status = vpe_map_flat(process->caps, process->info.memory_size, memory);
    if (status != ERR_NONE) {
        (void)SYSCALL(revoke, .first = memory, .count = 1);
        return status;
    }
    process->is_flat = true;
    payer_charge(process->payer, &flat, process->info.memory_size);
    return ERR_NONE;
}
