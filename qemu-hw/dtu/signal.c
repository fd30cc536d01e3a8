/*
 * Stalling and interrupting the CU
 *
 * A stall ends with the command, or when an interrupt is raised. The line then
 * stays high until the causes are taken, but does not prevent another stall,
 * so a helper can wait for its own command with interrupts masked. A posted
 * miss holds the line high too, and does prevent a stall. So does a request to
 * switch, but the CU still counts as waiting then: all that it will do is save
 * itself.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

void dtu_stall_core(Dtu *dtu, DtuSet set)
{
    if (dtu_miss_is_posted(dtu)) {
        return;
    }
    dtu->state.waiting = true;
    dtu->state.stalled_on = set;
    if (dtu->state.supervision.switch_phase == SWITCH_NONE) {
        dtu->state.stalled = true;
        dtu->ops->stall(dtu, true);
    }
}

void dtu_release_core(Dtu *dtu)
{
    dtu->state.waiting = false;
    if (dtu->state.stalled) {
        dtu->state.stalled = false;
        dtu->ops->stall(dtu, false);
    }
}

void dtu_raise(Dtu *dtu, uint32_t cause)
{
    dtu->state.causes |= cause;
    dtu->ops->interrupt(dtu, true);
    dtu_release_core(dtu);
}

bool dtu_line_is_high(Dtu *dtu)
{
    return dtu->state.causes || dtu_miss_is_posted(dtu) ||
           dtu_switch_is_requested(dtu);
}

void dtu_lower_if_idle(Dtu *dtu)
{
    if (!dtu_line_is_high(dtu)) {
        dtu->ops->interrupt(dtu, false);
    }
}

uint32_t dtu_take_causes(Dtu *dtu)
{
    uint32_t causes = dtu->state.causes;

    if (causes) {
        dtu->state.causes = 0;
        dtu_lower_if_idle(dtu);
    }
    return causes;
}
