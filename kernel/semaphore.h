/*
 * Semaphores
 *
 * A semaphore is in one of two places. In the kernel, up and down are system
 * calls. In a slot of the hardware unit they are DTU commands, and the kernel
 * only sets up the endpoints. It moves there when there is a slot for it and
 * nobody waits, and then stays.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_SEMAPHORE_H
#define KERNEL_SEMAPHORE_H

#include "objects.h"

/* The unit has so many slots; zero if the board has none. */
void semaphores_init(unsigned slots);

unsigned semaphore_slot_count(void);
unsigned semaphore_slots_in_use(void);

/* Ends the down that waits on a channel, if any, and tells nobody. */
void semaphore_withdraw(Call *call);

/* Ends the downs that wait by right of the capability. */
void semaphore_cap_deleted(const Cap *cap);
void semaphore_destroy(Semaphore *semaphore);

#endif
