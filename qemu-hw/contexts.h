/*
 * The store of DTU contexts
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_CONTEXTS_H
#define SKERRY_CONTEXTS_H

#include "element.h"

/* Empties it. A context's memory is the DRAM. */
void skerry_contexts_reset(SkerryElement *dram);

/* The context that is this element of the interconnect, or NULL */
Dtu *skerry_context(unsigned element);

#endif
