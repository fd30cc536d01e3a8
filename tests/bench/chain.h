/*
 * A chain of stream accelerators, as the two files of run-chain share it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_CHAIN_H
#define BENCH_CHAIN_H

#include "skerry/accelerator.h"

#define CHAIN_MAX_LENGTH 8
#define CHAIN_MAX_COPIES 8

typedef struct Stage {
    AcceleratorDescription description;
    Placement placement;
    size_t block_size; /* its logic's max_input, which no guest can ask for */
    Vpe vpe;
} Stage;

typedef struct Chain {
    int input;
    int output;
    size_t length;
    Stage stages[CHAIN_MAX_LENGTH];
} Chain;

/* The assisted variant: prepare each chain, then run all once to their end. */
Status assist_prepare(Chain *chain);
Status assist_run(Chain chains[], size_t count);

#endif
