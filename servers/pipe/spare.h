/*
 * Rings in the scratchpad of a spare PE, in place of DRAM (thesis 4.8.3)
 *
 * The server holds the PE through a VPE that it never starts. So the memory is
 * its own, and no client can withdraw it or make an access to it wait.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PIPE_SPARE_H
#define PIPE_SPARE_H

#include "skerry/gate.h"

/* Takes a scratchpad core: a free one, if there is any. */
Status spare_start(void);

/* Makes a gate for a ring of zeros, if there is a scratchpad with room. */
bool spare_take(MemoryGate *ring);

/* Destroys the gate, if it is one of those. */
bool spare_release(MemoryGate *ring);

#endif
