/*
 * The stack core: the CPU of LaForest's poster, in plain C
 *
 * It knows nothing of QEMU, of files or of processes. Its memory is its DTU's
 * scratchpad, and the DTU's registers are mapped beyond that. All its state
 * lies in the DTU's, and so moves with the VPE.
 *
 * All that it executes is hostile, in either mode.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef STACK_CORE_H
#define STACK_CORE_H

#include "qemu-hw/dtu/dtu.h"
#include "state.h"

/* The owner fills it in, and calls stack_core_connect(). */
typedef struct StackCore StackCore;
struct StackCore {
    Dtu *dtu;

    /* For tracing, or NULL. Of the trap, only its cause shows yet. */
    void (*trapping)(StackCore *core);
};

static inline StackState *stack_core_state(const StackCore *core)
{
    return (StackState *)core->dtu->state.cu;
}

/* Gives the DTU its shape. */
void stack_core_connect(StackCore *core);

/* This changes only while it runs, or when the DTU signals its CU. */
bool stack_core_is_awake(const StackCore *core);

/*
 * Executes instructions until it has used that many cycles, and returns how
 * many it has. A store to the doorbell can only be the first of them, so each
 * call gives the DTU one command at most, and at the right time.
 */
uint64_t stack_core_run(StackCore *core, uint64_t cycles);

#endif
