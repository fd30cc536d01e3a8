/*
 * Semaphores: what the kernel's and those of the hardware unit have in common
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_SEMAPHORE_H
#define ABI_SEMAPHORE_H

#include "abi/dtu.h"

/* What a semaphore's capability, or its endpoint, allows */
#define RIGHT_DOWN RIGHT_READ
#define RIGHT_UP RIGHT_WRITE

/* The largest maximum. A binary semaphore has 1. */
#define SEMAPHORE_MAX_VALUE UINT32_MAX

#define SEMAPHORE_MAX_SLOTS 4096

#endif
