/*
 * The ways in which the hog can use something up
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_EXHAUSTION_APPETITES_H
#define TESTS_GUEST_EXHAUSTION_APPETITES_H

#include <stdbool.h>
#include <stdint.h>

/* How much was taken, and the words of the error that put an end to it */
typedef struct Haul {
    uint64_t count;
    char cause[56];
} Haul;

typedef struct Appetite {
    const char *name;
    Haul (*take)(void); /* all that one process gets, and keeps it */
    bool forks;         /* for more, as long as that helps */
} Appetite;

/* Keeps what it has, until it is killed. */
_Noreturn void hold(void);

/* NULL for an unknown name */
const Appetite *appetite_find(const char *name);

#endif
