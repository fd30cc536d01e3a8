/*
 * The block allocator: first fit, which keeps disk files short
 *
 * Nothing here fails for lack of blocks: each operation on the volume checks
 * first that its worst case fits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/space.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "util/bitmap.h"

/* A search gives up after so many short runs, lest it be quadratic overall. */
#define MAX_RUNS_TRIED 64

static inline void bitmap_fill(uint64_t *bitmap, DiskExtent bits, bool value)
{
    while (bits.count > 0) {
        uint64_t shift = bits.start % BITMAP_WORD_BITS;
        uint64_t count = min_u64(bits.count, BITMAP_WORD_BITS - shift);
        uint64_t mask = UINT64_MAX >> (BITMAP_WORD_BITS - count) << shift;
        uint64_t *word = &bitmap[bits.start / BITMAP_WORD_BITS];

        *word = value ? *word | mask : *word & ~mask;
        bits.start += count;
        bits.count -= count;
    }
}

static void space_load_group(Space *space, uint64_t group)
{
    uint64_t word = group * DISK_GROUP_BLOCKS / BITMAP_WORD_BITS;

    space->device->read(space->device->context,
                        disk_bitmap_block(group) * DISK_BLOCK_SIZE,
                        &space->used[word], DISK_BLOCK_SIZE);
    memcpy(&space->taken[word], &space->used[word], DISK_BLOCK_SIZE);
}

Status space_init(Space *space, const DiskDevice *device,
                  const DiskSuperblock *superblock)
{
    uint64_t groups =
        align_up(superblock->capacity, DISK_GROUP_BLOCKS) / DISK_GROUP_BLOCKS;

    *space = (Space){
        .device = device,
        .used = calloc(groups, DISK_BLOCK_SIZE),
        .taken = calloc(groups, DISK_BLOCK_SIZE),
        .full = calloc(groups, DISK_BLOCK_SIZE / BITMAP_WORD_BITS),
        .capacity = superblock->capacity,
        .used_count = superblock->used,
        .free_count = superblock->capacity - 1 - groups - superblock->used,
        .high_water = superblock->length,
    };
    if (!space->used || !space->taken || !space->full) {
        return ERR_NO_MEMORY;
    }
    for (uint64_t group = 0; group < groups; group++) {
        uint64_t bitmap = disk_bitmap_block(group);

        if (bitmap < superblock->length) {
            space_load_group(space, group);
        }
        bitmap_fill(space->taken, (DiskExtent){ bitmap, 1 }, true);
    }
    bitmap_fill(space->taken, (DiskExtent){ 0, 1 }, true);
    return ERR_NONE;
}

void space_destroy(Space *space)
{
    free(space->used);
    free(space->taken);
    free(space->full);
}

uint64_t space_available(const Space *space)
{
    return space->free_count - min_u64(space->free_count, SPACE_SPARE_BLOCKS);
}

static DiskExtent space_run_at(const Space *space, uint64_t start,
                               uint64_t wanted)
{
    uint64_t limit = min_u64(start + wanted, space->capacity);

    return (DiskExtent){
        .start = start,
        .count = bitmap_find(space->taken, start, limit, true) - start,
    };
}

/* The words of a bitmap that hold some of the bits */
static DiskExtent words_of(DiskExtent bits)
{
    uint64_t first = bits.start / BITMAP_WORD_BITS;
    uint64_t end = BITMAP_WORDS(bits.start + bits.count);

    return (DiskExtent){ first, end - first };
}

/* The first free block from `start` on, or the capacity */
static uint64_t space_next_free(Space *space, uint64_t start)
{
    uint64_t words = BITMAP_WORDS(space->capacity);
    uint64_t word = start / BITMAP_WORD_BITS;

    for (; (word = bitmap_find(space->full, word, words, false)) < words;
         word++) {
        uint64_t end = min_u64((word + 1) * BITMAP_WORD_BITS, space->capacity);
        uint64_t found = bitmap_find(
            space->taken, max_u64(start, word * BITMAP_WORD_BITS), end, false);

        if (found < end) {
            return found;
        }
        bitmap_fill(space->full, (DiskExtent){ word, 1 },
                    space->taken[word] == UINT64_MAX);
    }
    return space->capacity;
}

static DiskExtent space_next_run(Space *space, uint64_t start, uint64_t wanted)
{
    return space_run_at(space, space_next_free(space, start), wanted);
}

static DiskExtent space_take(Space *space, DiskExtent run)
{
    bitmap_fill(space->taken, run, true);
    space->free_count -= run.count;
    space->high_water = max_u64(space->high_water, run.start + run.count);
    return run;
}

DiskExtent space_reserve_at(Space *space, uint64_t start, uint64_t wanted)
{
    return space_take(space, space_run_at(space, start, wanted));
}

DiskExtent space_reserve(Space *space, uint64_t preferred, uint64_t wanted)
{
    DiskExtent run = space_next_run(space, space->low_water, wanted);
    DiskExtent best = run;

    assert(run.count > 0);
    space->low_water = run.start;
    for (int tried = 1; tried <= MAX_RUNS_TRIED && best.count < preferred;
         tried++) {
        uint64_t from =
            tried < MAX_RUNS_TRIED ? run.start + run.count : space->high_water;

        run = space_next_run(space, from, wanted);
        if (run.count > best.count) {
            best = run;
        }
    }
    return space_take(space, best);
}

void space_use(Space *space, DiskExtent reserved)
{
    bitmap_fill(space->used, reserved, true);
    space->used_count += reserved.count;
}

void space_release(Space *space, DiskExtent reserved)
{
    if (reserved.count == 0) {
        return;
    }
    space->device->clear(space->device->context,
                         reserved.start * DISK_BLOCK_SIZE,
                         reserved.count * DISK_BLOCK_SIZE);
    bitmap_fill(space->taken, reserved, false);
    bitmap_fill(space->full, words_of(reserved), false);
    space->free_count += reserved.count;
    space->low_water = min_u64(space->low_water, reserved.start);
    if (space->high_water == reserved.start + reserved.count) {
        space->high_water = reserved.start;
    }
}

void space_free(Space *space, DiskExtent used)
{
    bitmap_fill(space->used, used, false);
    space->used_count -= used.count;
    space_release(space, used);
}

DiskExtent space_next_used(const Space *space, uint64_t start)
{
    uint64_t limit = space->high_water;

    start = bitmap_find(space->used, start, limit, true);
    return (DiskExtent){
        .start = start,
        .count = bitmap_find(space->used, start, limit, false) - start,
    };
}
