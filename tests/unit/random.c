/*
 * Random numbers that a seed repeats, on any host
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/unit/random.h"

static uint64_t state;

void random_seed(uint64_t seed)
{
    state = seed;
}

/* Knuth's linear congruential generator, of which the high bits are good */
uint64_t random_below(uint64_t limit)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (state >> 24) % limit;
}
