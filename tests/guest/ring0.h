/*
 * Running a function of the program in ring 0
 *
 * A VPE can write to its own helper's data through its DTU. So it can point an
 * interrupt gate at a function of its own, which then runs in ring 0.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_RING0_H
#define TESTS_GUEST_RING0_H

#include <stdint.h>

/* The function runs with interrupts masked. */
#define RING0 __attribute__((target("general-regs-only")))
void ring0_run(void (*function)(void));

/* Has INT3 run it, through a gate with these further bits. */
void ring0_prepare(void (*function)(void), uint64_t flags);

/* For ring 0: sleeps until the DTU interrupts, and then halts. */
void ring0_sleep_masked(void);

/* Leads one of the caller's own vectors to any address. */
void ring0_set_gate(unsigned vector, void (*handler)(void));

#endif
