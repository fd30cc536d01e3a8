/*
 * Performance counters
 *
 * Messages and bytes are counted as they pass. Instructions are counted by the
 * CU, and only while somebody wants them. The DTU collects them whenever its
 * counters are looked at, start or stop, or leave the PE.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

static bool wants_instructions(const DtuCounting *counting)
{
    return counting->is_running || counting->is_watched;
}

void dtu_collect_instructions(Dtu *dtu)
{
    DtuCounting *counting = &dtu->state.counting;
    PerfCounters executed = { 0 };

    if (dtu->context || !wants_instructions(counting)) {
        return;
    }
    dtu->ops->take_instructions(dtu, &executed);
    if (counting->is_running) {
        perf_counters_add(&counting->own, &executed);
    }
    if (counting->is_watched) {
        perf_counters_add(&counting->total, &executed);
    }
}

/* Tells the CU what the state wants. All that it has counted is collected. */
static void instruct_cu(Dtu *dtu)
{
    if (!dtu->context) {
        dtu->ops->count_instructions(dtu,
                                     wants_instructions(&dtu->state.counting));
    }
}

void dtu_resume_counting(Dtu *dtu)
{
    if (wants_instructions(&dtu->state.counting)) {
        instruct_cu(dtu);
    }
}

void dtu_reset_counting(Dtu *dtu)
{
    bool was_counting = wants_instructions(&dtu->state.counting);

    dtu_collect_instructions(dtu);
    dtu->state.counting = (DtuCounting){ 0 };
    if (was_counting) {
        instruct_cu(dtu);
    }
}

static Status begin_access(Dtu *dtu)
{
    if (!dtu->ops->has_counters(dtu)) {
        return ERR_NO_COUNTERS;
    }
    dtu_collect_instructions(dtu);
    return ERR_NONE;
}

Status dtu_set_counters(Dtu *dtu, unsigned action)
{
    DtuCounting *counting = &dtu->state.counting;

    if (action > COUNTERS_RESET) {
        return ERR_UNKNOWN_COMMAND;
    }
    TRY(begin_access(dtu));
    counting->is_running = action == COUNTERS_START;
    if (action == COUNTERS_RESET) {
        counting->own = (PerfCounters){ 0 };
    }
    instruct_cu(dtu);
    return ERR_NONE;
}

Status dtu_read_counters(Dtu *dtu, PerfCounters *counters)
{
    TRY(begin_access(dtu));
    *counters = dtu->state.counting.own;
    return ERR_NONE;
}

Status external_count(Dtu *dtu, const DtuExternal *request, DtuPacket *packet)
{
    TRY(begin_access(dtu));
    if (request->watch) {
        dtu->state.counting.is_watched = true;
        instruct_cu(dtu);
    }
    *packet->counters = dtu->state.counting.total;
    return ERR_NONE;
}
