/*
 * Programs that count the instructions of some work on N things
 *
 * Each only defines its cases, and growth.c has their main().
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_GROWTH_H
#define BENCH_GROWTH_H

typedef struct GrowthCase {
    const char *name;
    void (*prepare)(void); /* or NULL */
    void (*work)(void);
} GrowthCase;

/* The program's own. An entry without a name ends them. */
extern const GrowthCase growth_cases[];

/* N */
extern long count;

/* Visits every number below N once, in leaps. */
static inline long scattered(long index)
{
    const long prime = 1000003;

    return index * prime % count;
}

#endif
