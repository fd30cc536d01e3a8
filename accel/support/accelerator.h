/*
 * An accelerator: a logic and its support module (thesis 6.4), in plain C
 *
 * This folder knows nothing of QEMU. The module is a state machine that drives
 * a DTU through its registers, as a core would. All that it remembers between
 * two steps lies in the DTU's state, and so moves with the VPE.
 *
 * Its memory, its options and all messages are hostile. The logic is not.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SUPPORT_ACCELERATOR_H
#define SUPPORT_ACCELERATOR_H

#include "accel/include/skerry/logic.h"
#include "qemu-hw/dtu/dtu.h"

/* The owner fills in all but the last, and calls accelerator_connect(). */
typedef struct Accelerator {
    Dtu *dtu;
    const SkerryLogic *logic;
    uint64_t cost;        /* of one call of the logic, and not zero */
    uint64_t access_time; /* that each load and store of a step adds to it */

    /* Holds nothing but zeros between two steps */
    uint8_t *buffer;
} Accelerator;

/* Returns NULL if a logic of our version is sound, and else what is wrong. */
const char *logic_check(const SkerryLogic *logic);

/* PE_STREAM or PE_REQUEST */
PeKind logic_kind(const SkerryLogic *logic);

/* The smallest scratchpad for a stream logic */
uint64_t logic_scratchpad_size(const SkerryLogic *logic);

/* Gives the DTU its shape. The buffer is the owner's to free(). */
void accelerator_connect(Accelerator *accelerator);

/* This changes only with a step, or when the DTU signals its CU. */
bool accelerator_is_awake(const Accelerator *accelerator);

/*
 * Makes one transition. Returns for how long the logic is busy with it, which
 * is zero unless it was called.
 */
uint64_t accelerator_step(Accelerator *accelerator);

#endif
