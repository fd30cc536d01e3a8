/*
 * The seed that `./skerry test --seed N` gives to the random tests
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_SEED_H
#define TESTS_UNIT_SEED_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* A test that tries many seeds then tries that one alone. */
static inline bool seed_is_chosen(void)
{
    return getenv("SKERRY_SEED") != NULL;
}

static inline uint64_t seed_or(uint64_t usual)
{
    const char *chosen = getenv("SKERRY_SEED");

    return chosen ? strtoull(chosen, NULL, 10) : usual;
}

#endif
