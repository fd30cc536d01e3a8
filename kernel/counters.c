/*
 * A VPE's performance counters, for whoever holds the VPE
 *
 * They are in its DTU, and move with that. The kernel only keeps their last
 * reading. It offers no way to stop or reset them, so a VPE cannot use its
 * capability for itself to deceive its parent.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "counters.h"
#include "call.h"

void counters_keep(Vpe *vpe)
{
    vpe->has_last_counters =
        dtu_count(vpe->element, false, &vpe->last_counters) == ERR_NONE;
}

static Status read_total(const Vpe *vpe, bool watch, PerfCounters *total)
{
    if (vpe->info.state != VPE_DEAD) {
        return dtu_count(vpe->element, watch, total);
    }
    *total = vpe->last_counters;
    return vpe->has_last_counters ? ERR_NONE : ERR_NO_COUNTERS;
}

Status sys_count(Call *call, const CountCall *arguments)
{
    PerfCounters total;
    Cap *cap;

    TRY(decode_cap(call, &arguments->vpe, CAP_VPE, 0, &cap));
    TRY(decode_range(call, &arguments->watch, 0, 1));

    TRY(read_total(cap->vpe, arguments->watch, &total));
    *CALL_RESULT(call, counters) = total;
    return ERR_NONE;
}
