/*
 * Revocation, in bounded steps
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_REVOKE_H
#define KERNEL_REVOKE_H

#include "objects.h"

/* A step deletes far more capabilities than any system call can make. */
#define REVOKE_STEP_SIZE (8 * EXCHANGE_MAX_CAPS)

void revoke_init(void);

/* Revocations are carried out in the order in which they were queued. */
void revoke_queue(Revocation *revocation);
void revoke_cancel(Revocation *revocation);

extern List revoke_waiting;
extern Cap *revoke_stack;

static inline bool revoke_is_pending(void)
{
    return revoke_stack || !list_is_empty(&revoke_waiting);
}

void revoke_step(void);

#endif
