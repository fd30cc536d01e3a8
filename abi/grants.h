/*
 * The table of the frames that a paged VPE may touch (thesis 5.11)
 *
 * The kernel keeps it in DRAM, in frames that are granted to nobody, and the
 * DTU reads it. Its root is a directory with a 32-bit frame number for every
 * GRANTS_PER_LEAF frames of DRAM: that of a page of FrameGrants, or zero.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_GRANTS_H
#define ABI_GRANTS_H

#include <stdint.h>

#include "abi/layout.h"

/* How many of the VPE's mappings allow each access */
typedef struct FrameGrant {
    uint32_t readers;
    uint32_t writers;
} FrameGrant;

#define GRANTS_PER_LEAF (LAYOUT_PAGE_SIZE / sizeof(FrameGrant))

#endif
