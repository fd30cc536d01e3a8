/*
 * The semaphore unit, in plain C
 *
 * It is an element of the interconnect with a number of slots, each a counter
 * and a line of waiters. It trusts the DTUs, which have checked an endpoint
 * before they name a slot, and like them it is entered by one caller at a time.
 *
 * A waiter is a command set of a DTU or of a context. The unit has an entry for
 * every one that can exist, and a set runs one command at a time. So no line is
 * ever full, and nobody stands in two.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SEMAPHORES_UNIT_H
#define SEMAPHORES_UNIT_H

#include "../dtu/dtu.h"

/* Changes with any struct of SemaphoreUnitState. */
#define SEMAPHORE_UNIT_STATE_VERSION 1

/* Waiters are numbered from 1, so that all zeros is an empty unit. */
#define NO_WAITER 0
#define UNIT_WAITERS (DTU_ELEMENTS * DTU_SETS)

static inline unsigned unit_waiter_number(unsigned element, unsigned set)
{
    return 1 + element * DTU_SETS + set;
}

typedef struct UnitWaiter {
    uint32_t vpe;
    uint16_t slot;
    uint16_t previous;
    uint16_t next;
    bool is_in_line;
} UnitWaiter;

/* Its value is zero while anybody waits. */
typedef struct UnitSlot {
    uint32_t value;
    uint32_t maximum; /* zero if it holds no semaphore */
    uint16_t first;
    uint16_t last;
    uint16_t waiters;
} UnitSlot;

/* All that it remembers between two packets */
typedef struct SemaphoreUnitState {
    UnitSlot slots[SEMAPHORE_MAX_SLOTS];
    UnitWaiter waiters[1 + UNIT_WAITERS];
} SemaphoreUnitState;

/* The owner fills in all but the state, and calls semaphore_unit_power_on(). */
typedef struct SemaphoreUnit {
    unsigned slot_count;
    /* The interconnect: calls dtu_receive() at the packet's element. */
    Status (*transmit)(DtuPacket *packet);
    SemaphoreUnitState state;
} SemaphoreUnit;

void semaphore_unit_power_on(SemaphoreUnit *unit);
Status semaphore_unit_receive(SemaphoreUnit *unit, DtuPacket *packet);

#endif
