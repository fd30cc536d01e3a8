/*
 * -device skerry-semaphores: where the board finds its semaphore unit
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_SEMAPHORES_DEVICE_H
#define SKERRY_SEMAPHORES_DEVICE_H

#include "unit.h"

/* On a board without the device, it has no slots and takes no packets. */
SemaphoreUnit *skerry_semaphore_unit(void);

#endif
