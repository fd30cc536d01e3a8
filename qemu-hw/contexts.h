/*
 * The store of DTU contexts, and the cores' banks
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_CONTEXTS_H
#define SKERRY_CONTEXTS_H

#include "element.h"

/* Makes it a part of the migration stream. */
void skerry_contexts_init(void);

/* Empties it. A context's memory is the DRAM. */
void skerry_contexts_reset(SkerryElement *dram);

/* The context or bank that is this element of the interconnect, or NULL */
Dtu *skerry_context(unsigned element);

/* For any context or bank. Unlike the above, this costs the host nothing. */
bool skerry_context_has_vpe(unsigned element);

#endif
