/*
 * The real kernel against real DTUs, with the test in place of all user cores
 *
 * The invariants are checked after every step of the kernel, and so is that the
 * DTUs hold just what the kernel believes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_KERNEL_MACHINE_H
#define TESTS_UNIT_KERNEL_MACHINE_H

#include "tests/unit/kernel/board.h"

bool machine_has_work(void);
void assert_kernel_invariants(void);

/* Returns whether the kernel has more to do. */
bool machine_step(void);

/* Steps, and vacates cores on request, until nothing is left to do. */
void machine_settle(void);

/* Returns whether the core was asked to vacate, and has. */
bool play_rctmux(Core *core);

/* Runs a command, and the kernel too if the command gets parked. */
Status run_forwarded(Core *core, DtuOpcode opcode, unsigned endpoint);

#endif
