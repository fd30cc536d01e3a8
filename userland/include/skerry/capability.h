/*
 * Selectors, and the capabilities that the parent granted by name
 * (thesis 3.5.2)
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_CAPABILITY_H
#define SKERRY_CAPABILITY_H

#include "abi/start.h"

/* Finds `count` empty selectors in a row. */
Status selector_allocate(unsigned count, Selector *first);

/*
 * Revokes what the selectors hold, if anything, and frees them and the
 * endpoints of their gates. Requests that still wait for a reply through such
 * a gate end with ERR_CHANNEL_LOST. It also takes inherited selectors.
 */
void selector_free(Selector first, unsigned count);

/* Fails with ERR_NO_SERVICE. */
Status grant_find(const char *name, Selector *selector);

/* The grants in turn, from zero on; NULL after the last */
const Grant *grant_at(unsigned index);

#endif
