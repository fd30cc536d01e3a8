/*
 * Random numbers that a seed repeats, on any host
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_RANDOM_H
#define TESTS_UNIT_RANDOM_H

#include <stdint.h>

void random_seed(uint64_t seed);

/* The limit is from 1 to 2^40. */
uint64_t random_below(uint64_t limit);

#endif
