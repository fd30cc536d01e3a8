/*
 * Which VPE has which register bank
 *
 * A VPE gets a bank when it is to run, and keeps it until it ends, migrates, or
 * is the one that has not run for longest when another needs a bank.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_BANKS_H
#define KERNEL_BANKS_H

#include "objects.h"

static inline bool pe_has_banks(const Pe *pe)
{
    return pe->group->banks > 0;
}

/* NULL for an element that is no bank */
Bank *bank_at(unsigned element);

/*
 * Returns the number of a bank of the PE that holds the VPE and can be
 * selected, or for NULL that of an empty one.
 */
unsigned banks_assign(Pe *pe, Vpe *vpe);

/* That bank has been selected. The PE's VPE, if any, stays in its own. */
void banks_note_selection(Pe *pe, unsigned number);

/* The element has been reset. Does nothing unless it is a bank. */
void banks_release(unsigned element);

unsigned banks_in_use(const Pe *pe);

#endif
