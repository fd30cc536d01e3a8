/*
 * Cleared pages that the host keeps, because the guest is likely to use them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_REUSE_H
#define SKERRY_REUSE_H

#include "../element.h"

/* Fills whole pages with zeros, and gives the host those that it should get. */
void reuse_clear_pages(SkerryElement *element, uint64_t address, uint64_t size);

#endif
