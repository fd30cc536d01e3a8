/*
 * Request accelerators with page tables, grants and a pager
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_ACCEL_SPACES_H
#define TESTS_UNIT_ACCEL_SPACES_H

#include "machine.h"

/* What the pager maps on demand, with the rights that are asked for */
#define PAGED 0x10000000000
#define PAGED_PAGES 8

typedef struct Space {
    Guest *guest;
    uint64_t frames; /* those behind PAGED */

    Service pager;
    unsigned faults;
    PageFault fault; /* the last */
} Space;

/* It has only its pinned pages, and is yet to be started. */
void space_create(Space *space, Pe *pe);

/* Makes the tables above it. Level 0 is the last. */
uint64_t *space_entry(Space *space, uint64_t address, unsigned level);
void space_grant(Space *space, uint64_t frame, unsigned rights);

/* Grants the frame too. */
void space_map(Space *space, uint64_t address, uint64_t frame, unsigned rights);

#endif
