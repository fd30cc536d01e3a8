/*
 * Programs that count the instructions of some work on N things
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_GROWTH_H
#define BENCH_GROWTH_H

#include <stddef.h>

#include "tests/bench/measure.h"

typedef struct GrowthCase {
    const char *name;
    void (*prepare)(void); /* or NULL */
    void (*work)(void);
} GrowthCase;

/* N */
extern long count;

/* Visits every number below N once, in leaps. */
static inline long scattered(long index)
{
    const long prime = 1000003;

    return index * prime % count;
}

/* Runs the case that the arguments, CASE N, name. */
void growth_run(int argc, char **argv, const GrowthCase *cases, size_t length);

#endif
