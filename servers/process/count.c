/*
 * The performance counters of processes, for those who started them
 *
 * What a counted process starts is counted too. At its end, each adds its sum
 * to that of the nearest ancestor that still lives. So a session learns only of
 * what descends from it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/process/table.h"
#include "skerry/syscall.h"

void count_begin(Process *process, bool is_asked)
{
    const Process *parent = process->keeper->process;

    if (is_asked || (parent && parent->counting.is_on)) {
        process->counting.is_asked = is_asked;
        process->counting.is_on =
            SYSCALL(count, .vpe = process->caps, .watch = true) == ERR_NONE;
    }
}

void count_end(const Process *process)
{
    Keeper *keeper = process->keeper;
    PerfCounters sum;

    if (!process->counting.is_on || !keeper ||
        SYSCALL_QUERY(count, &sum, .vpe = process->caps) != ERR_NONE) {
        return;
    }
    perf_counters_add(&sum, &process->counting.descendants);
    if (process->counting.is_asked && !process->adopted) {
        perf_counters_add(&keeper->counted, &sum);
    }
    if (keeper->process) {
        perf_counters_add(&keeper->process->counting.descendants, &sum);
    }
}

Status count_take(Keeper *keeper, PerfCounters *counters)
{
    /* Zeros would pass for a measurement on a board without counters. */
    TRY(SYSCALL(count, .vpe = SEL_VPE));
    *counters = keeper->counted;
    keeper->counted = (PerfCounters){ 0 };
    return ERR_NONE;
}
