/*
 * What `./skerry test --seed N` and `--long` tell the unit tests
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_SEED_H
#define TESTS_UNIT_SEED_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static inline unsigned rounds(unsigned usual, unsigned in_long_run)
{
    const char *value = getenv("SKERRY_LONG");

    return value && strcmp(value, "1") == 0 ? in_long_run : usual;
}

/* A failure leaves play_seeds() by a long jump, with this still set. */
static struct {
    const char *test; /* NULL while none is played */
    uint64_t seed;
} playing;

/*
 * Plays `count` seeds from `first`, or the chosen one alone. `test` is the name
 * that `./skerry test` knows. The case needs name_failed_seed() as teardown.
 */
static inline void play_seeds(const char *test, void (*play)(uint64_t seed),
                              uint64_t first, unsigned count)
{
    playing.test = test;
    playing.seed = seed_or(first);
    for (unsigned left = seed_is_chosen() ? 1 : count; left > 0; left--) {
        play(playing.seed);
        playing.seed++;
    }
    playing.test = NULL;
}

static inline int name_failed_seed(void **state)
{
    if (playing.test) {
        fprintf(stderr, "again: ./skerry test --seed=%lu %s\n", playing.seed,
                playing.test);
    }
    return 0;
}

#endif
