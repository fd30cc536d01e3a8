/*
 * Which blocks are free, reserved or used
 *
 * A block goes from free to reserved to used, and back to free from either.
 * Only "used" is saved. Whatever becomes free is cleared.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DISK_SPACE_H
#define DISK_SPACE_H

#include "servers/fs/disk/disk.h"

/* Data and new names leave this much, so that commits and renames succeed. */
#define SPACE_SPARE_BLOCKS 32

typedef struct Space {
    const DiskDevice *device;
    uint64_t *used;  /* the bitmaps of all groups, as they are saved */
    uint64_t *taken; /* used, reserved, the superblock or a bitmap */
    uint64_t *full; /* a bit for each word of that, if it is known to be full */
    uint64_t capacity;
    uint64_t used_count;
    uint64_t free_count;
    uint64_t low_water;  /* no block below it is free */
    uint64_t high_water; /* no block from it on is used or reserved */
} Space;

Status space_init(Space *space, const DiskDevice *device,
                  const DiskSuperblock *superblock);
void space_destroy(Space *space);

/* The free blocks beyond the spare ones */
uint64_t space_available(const Space *space);

/* Reserves up to `wanted` blocks right at `start`, perhaps none. */
DiskExtent space_reserve_at(Space *space, uint64_t start, uint64_t wanted);

/*
 * Reserves a low run of up to `wanted` blocks, of at least `preferred` if one
 * is found soon. There must be a free block.
 */
DiskExtent space_reserve(Space *space, uint64_t preferred, uint64_t wanted);

void space_use(Space *space, DiskExtent reserved);
void space_release(Space *space, DiskExtent reserved);
void space_free(Space *space, DiskExtent used);

/* The first run of used blocks from `start` on; an empty one if none */
DiskExtent space_next_used(const Space *space, uint64_t start);

#endif
