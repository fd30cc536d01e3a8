/*
 * Mapping capabilities (thesis 5.9.2)
 *
 * A mapping is a child of the memory that it shows, so revoking that memory
 * removes the pages. It belongs to the VPE that it is mapped in, and is named
 * by its address. It lies within one page table, which bounds the work on it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_MAPPING_H
#define KERNEL_MAPPING_H

#include "objects.h"

/* For frames of that memory, within one page table, where nothing is mapped */
void mapping_create(Vpe *vpe, uint64_t address, Cap *memory, Frames frames,
                    unsigned rights);

/* Removes its pages, from both TLBs too, and deletes the capability. */
void mapping_revoke(Cap *mapping);

#endif
