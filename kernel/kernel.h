/*
 * The kernel: one loop on one stack, on a PE of its own (thesis 3.5)
 *
 * A step serves at most one system call or one DTU's report, finds a PE for at
 * most one VPE, and does a bounded piece of revocation. It never waits for a
 * user PE. A call that cannot be answered yet is stored.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_KERNEL_H
#define KERNEL_KERNEL_H

#include <stdbool.h>

#include "abi/boot.h"

/* Takes the privilege from all other DTUs and starts init. */
void kernel_boot(const BootInfo *info);

/* Ends by taking the next message, asleep if there is nothing else to do. */
void kernel_step(void);

/* Whether there is more to do without another message or report */
bool kernel_has_work(void);

/* Returns the first invariant that does not hold between two steps, or NULL. */
const char *kernel_check_invariants(void);

#endif
