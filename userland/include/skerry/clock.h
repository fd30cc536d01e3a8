/*
 * Time, in nanoseconds
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_CLOCK_H
#define SKERRY_CLOCK_H

#include <stdint.h>

#include "abi/error.h"

#define MICROSECONDS 1000ULL
#define MILLISECONDS 1000000ULL
#define SECONDS 1000000000ULL

/* Every time limit in the library counts from the call. This one is none. */
#define NO_TIME_LIMIT 0

/* The time since boot */
uint64_t clock_now(void);

/* The time since 1970 */
uint64_t clock_wall(void);

/* Fails only with ERR_INTERRUPTED. Zero returns at once. */
Status clock_sleep(uint64_t duration);

#endif
