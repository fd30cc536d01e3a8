/*
 * The context switcher: moving VPEs on and off PEs (thesis 7.3)
 *
 * This is the mechanism. It does not choose who runs, and knows nothing of what
 * a CU is. A switch is two steps, and the kernel serves others between them:
 *
 *   switcher_evict()  the DTU asks the VPE's RCTMux to save the CU
 *   switcher_save()   once the DTU reports that it has; then switcher_restore()
 *
 * On a PE with register banks, the VPE has no part in it. The PE is due as soon
 * as it is evicted, and switcher_select() does all the rest.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_SWITCHER_H
#define KERNEL_SWITCHER_H

#include "objects.h"

void switcher_init(void);

/* Gives a new VPE an empty DTU: that of the PE if it is free, or a context. */
void switcher_admit(Vpe *vpe, Pe *pe);

/* Clears all that a VPE has left. Returns its PE, if it was on one. */
Pe *switcher_dismiss(Vpe *vpe);

/* Does nothing if the PE is being vacated already. */
void switcher_evict(Pe *pe);
void switcher_save(Pe *pe);
void switcher_restore(Pe *pe, Vpe *vpe);

/* PEs with banks that are vacating, by their `in_due` */
extern List switcher_due;

/*
 * Suspends the PE's VPE, if any, and returns its report. Unless `next` is NULL,
 * it then runs within the limits.
 */
DtuReport switcher_select(Pe *pe, Vpe *next, DtuLimits limits);

#endif
