/*
 * Three stream accelerators: from a file, over a link and a pipe, to a file
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_DEATH_CHAIN_H
#define TESTS_GUEST_DEATH_CHAIN_H

#include "skerry/process.h"

#define CHAIN_STAGES 3

/* Zeros, which the driver provides. More than a pipe holds. */
#define INPUT_PATH "/tmp/input"
#define INPUT_SIZE (96 << 10)

#define OUTPUT_NAME "output"

/* Only after a success is there anything to wait for. */
Status chain_start(Vpe stages[CHAIN_STAGES]);

#endif
