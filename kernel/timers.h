/*
 * The times at which blocked VPEs wake
 *
 * No time passes in a context. So the kernel takes over the earliest time limit
 * of a suspended VPE's DTU, and gives it a PE again when that has come.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_TIMERS_H
#define KERNEL_TIMERS_H

#include "objects.h"

void timers_init(void);
void timer_set(Vpe *vpe, uint64_t when);

/* Does nothing if the VPE has no timer. */
void timer_cancel(Vpe *vpe);

/*
 * After the alert: takes the earliest VPE whose time has come, if any. The
 * alert comes again for the next.
 */
Vpe *timers_take_due(void);

#endif
