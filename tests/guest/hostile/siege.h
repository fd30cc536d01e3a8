/*
 * Cases in which a VPE does its worst beside two victims
 *
 * One victim shares the attacker's core and one has another. Both hold a secret
 * in their memory and pass it between them, while the harness uses the standard
 * servers. Afterwards a VPE in ring 0 searches all memory for that secret, and
 * the victims have to finish with their data intact.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_HOSTILE_SIEGE_H
#define TESTS_GUEST_HOSTILE_SIEGE_H

#include "tests/guest/switching/core.h"
#include "tests/guest/switching/scene.h"

typedef void Attack(void);

/* Runs it once, and returns how its VPE ended. It may use the checks. */
VpeExit siege_once(Attack *attack);

/* The same for one that has to return */
void siege_survived(Attack *attack);

/*
 * Repeats an attack so many times, times the variable EFFORT, and prints how
 * often. A VPE that ends or hangs is replaced. It cannot print.
 */
void siege(Attack *attack, uint64_t rounds, const char *what);

/* For the attacker: fails the case if the secret is in there. */
void search_loot(const void *loot, size_t size);

/* The attacker's gate to a victim, and the one that reports to the harness */
extern SendGate to_victim;
extern MemoryGate tally_gate;

#define PEER_LABEL 0x600d

/* The variable DICE is its seed, whether or not the machine has one. */
uint64_t dice(void);

static inline uint64_t dice_below(uint64_t limit)
{
    return dice() % limit;
}

static inline bool one_in(uint64_t count)
{
    return dice_below(count) == 0;
}

#define ONE_OF(array) ((array)[dice_below(LENGTH_OF(array))])

void dice_fill(void *buffer, size_t size);

#endif
