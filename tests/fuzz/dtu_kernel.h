/*
 * The machine of the DTU's target, and a kernel that does anything at any time
 *
 * Three VPEs share two scratchpad cores, two share two paged cores, and one is
 * on an accelerator with an MMU. The kernel keeps them from its own tables, and
 * tells the oracle what it allows them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_DTU_KERNEL_H
#define TESTS_FUZZ_DTU_KERNEL_H

#include "tests/fuzz/dtu_oracle.h"
#include "tests/fuzz/fuzz.h"

#define PES 5

/* All but the accelerator have that many banks. */
void build_machine(unsigned banks);
void take_kernel_action(Input *input, User *user);
void relay_parked(Input *input, const User *user);

#endif
