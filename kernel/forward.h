/*
 * Forwarding commands to VPEs that are not where they were (thesis 7.4.2)
 *
 * The sender's DTU has parked the command. The kernel says where its target is,
 * and the command goes on there: on another PE, or in the context of a
 * suspended VPE. Unlike in the thesis, the target need not run for that. So no
 * sender waits for the scheduler, whatever the two priorities are.
 *
 * Only a memory access that misses needs the target's VMA. It stays parked, and
 * lends the target its priority, until the VMA has answered.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_FORWARD_H
#define KERNEL_FORWARD_H

#include "objects.h"

void forward_parked(Vpe *sender, const DtuReport *report);
void forward_retry_accesses(Vpe *target, uint64_t refused);

/* For a VPE that has been stopped */
void forward_end(Vpe *vpe);

#endif
