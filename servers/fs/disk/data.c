/*
 * File data: extents, holes and reservations (thesis 4.4.2, 4.4.3)
 *
 * Unlike the thesis's list, extents are sorted by their place in the file, so
 * a seek takes logarithmic time, and a gap between two of them is a hole.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/volume.h"

#define END_OF_BLOCKS (DISK_MAX_FILE_SIZE / DISK_BLOCK_SIZE + 1)

static DiskKey extent_key(uint64_t number, uint64_t file_block)
{
    return key_make(number, DISK_ITEM_EXTENT, file_block);
}

static uint64_t blocks_for(uint64_t bytes)
{
    return align_up(bytes, DISK_BLOCK_SIZE) / DISK_BLOCK_SIZE;
}

static void data_clear(const Disk *disk, DiskRange range)
{
    if (range.size > 0) {
        disk->device.clear(disk->device.context, range.address, range.size);
    }
}

static Status data_stat(Disk *disk, uint64_t number, DiskInode *inode)
{
    TRY(disk_stat(disk, number, inode));
    if (inode_is_directory(inode)) {
        return ERR_IS_DIRECTORY;
    }
    return inode_type(inode) == DISK_TYPE_FILE ? ERR_NONE : ERR_BAD_ARGUMENT;
}

/* The rest of the extent or the hole that a block of a file lies in */
static DiskExtent extent_at(Disk *disk, uint64_t number, uint64_t file_block)
{
    DiskKey key = extent_key(number, file_block);
    Item item;

    if (tree_previous(&disk->tree, key, &item)) {
        const DiskExtent *extent = item.value;
        uint64_t skip = file_block - key_index(item.key);

        if (skip < extent->count) {
            return (DiskExtent){ extent->start + skip, extent->count - skip };
        }
    }

    uint64_t end = tree_next(&disk->tree, key, &item) ? key_index(item.key)
                                                      : END_OF_BLOCKS;

    return (DiskExtent){ DISK_HOLE, end - file_block };
}

/* The block that would continue the extent that ends at `file_block`, or 0 */
static uint64_t extent_continuation(Disk *disk, uint64_t number,
                                    uint64_t file_block, DiskKey *key)
{
    Item item;

    if (!tree_previous(&disk->tree, extent_key(number, file_block), &item)) {
        return 0;
    }

    const DiskExtent *extent = item.value;

    *key = item.key;
    return key_index(item.key) + extent->count == file_block
               ? extent->start + extent->count
               : 0;
}

/*
 * Puts blocks into a hole, merged with the extents on either side. It marks the
 * extent that they continue, if any.
 */
static Status extent_add(Disk *disk, uint64_t number, uint64_t file_block,
                         DiskExtent blocks, DiskMark *mark)
{
    DiskKey before = { 0 };
    DiskKey after = extent_key(number, file_block + blocks.count);
    bool continues =
        extent_continuation(disk, number, file_block, &before) == blocks.start;

    if (!continues && !tree_has_room(&disk->tree, 1)) {
        return ERR_NO_SPACE;
    }

    const DiskExtent *next = tree_find(&disk->tree, after);

    if (next && next->start == blocks.start + blocks.count) {
        blocks.count += next->count;
        tree_remove(&disk->tree, after);
    }
    if (continues) {
        DiskExtent *previous = tree_mark(&disk->tree, before, mark);

        previous->count += blocks.count;
    } else {
        tree_insert(&disk->tree, extent_key(number, file_block), &blocks,
                    sizeof(blocks));
    }
    return ERR_NONE;
}

uint64_t data_free_from(Disk *disk, uint64_t number, uint64_t first)
{
    uint64_t freed = 0;
    Item item;

    while (
        tree_previous(&disk->tree, extent_key(number, END_OF_BLOCKS), &item)) {
        DiskExtent extent = *(const DiskExtent *)item.value;
        uint64_t keep = first - min_u64(first, key_index(item.key));

        if (keep >= extent.count) {
            break;
        }
        if (keep > 0) {
            ((DiskExtent *)tree_edit(&disk->tree, item.key))->count = keep;
        } else {
            tree_remove(&disk->tree, item.key);
        }
        space_free(&disk->space,
                   (DiskExtent){ extent.start + keep, extent.count - keep });
        freed += extent.count - keep;
    }
    return freed;
}

Status disk_map(Disk *disk, uint64_t number, uint64_t offset, DiskRange *range)
{
    DiskInode inode;

    TRY(data_stat(disk, number, &inode));
    *range = (DiskRange){ DISK_HOLE, 0 };
    if (offset < inode.size) {
        DiskExtent extent = extent_at(disk, number, offset / DISK_BLOCK_SIZE);
        uint64_t skip = offset % DISK_BLOCK_SIZE;

        if (extent.start != DISK_HOLE) {
            range->address = extent.start * DISK_BLOCK_SIZE + skip;
        }
        range->size =
            min_u64(extent.count * DISK_BLOCK_SIZE - skip, inode.size - offset);
    }
    return ERR_NONE;
}

bool data_is_reserved(const Disk *disk, uint64_t number)
{
    LIST_FOR_EACH (reservation, &disk->reservations, DiskReservation, link) {
        if (reservation->inode == number) {
            return true;
        }
    }
    return false;
}

/*
 * Reserves blocks for a hole, if possible so that an extent continues. Small
 * files fill the gaps, and the larger a file is, the longer a run it asks for.
 */
static DiskExtent reserve_in_hole(Disk *disk, uint64_t number,
                                  uint64_t file_block, uint64_t owned,
                                  uint64_t wanted)
{
    DiskKey key;
    uint64_t goal = extent_continuation(disk, number, file_block, &key);
    DiskExtent blocks = space_reserve_at(&disk->space, goal, wanted);

    return blocks.count > 0 ? blocks
                            : space_reserve(&disk->space,
                                            min_u64(owned + 1, wanted), wanted);
}

static Status reserve_check(Disk *disk, uint64_t number, uint64_t offset,
                            uint64_t wanted, const DiskReservation *reservation)
{
    if (reservation->inode || data_is_reserved(disk, number)) {
        return ERR_IN_USE;
    }
    if (offset >= DISK_MAX_FILE_SIZE) {
        return ERR_FILE_TOO_LARGE;
    }
    return wanted > 0 ? ERR_NONE : ERR_BAD_ARGUMENT;
}

Status disk_reserve(Disk *disk, uint64_t number, uint64_t offset,
                    uint64_t wanted, DiskReservation *reservation)
{
    DiskInode inode;

    TRY(data_stat(disk, number, &inode));
    TRY(reserve_check(disk, number, offset, wanted, reservation));

    uint64_t file_block = offset / DISK_BLOCK_SIZE;
    uint64_t skip = offset % DISK_BLOCK_SIZE;
    uint64_t limit = DISK_MAX_FILE_SIZE - offset;
    uint64_t count = blocks_for(skip + min_u64(wanted, limit));
    uint64_t available = space_available(&disk->space);
    DiskExtent here = extent_at(disk, number, file_block);
    DiskExtent blocks;

    if (here.start == DISK_HOLE) {
        if (available == 0) {
            return ERR_NO_SPACE;
        }
        count = min_u64(min_u64(count, here.count), available);
        blocks = reserve_in_hole(disk, number, file_block, inode.blocks, count);
        here.start = blocks.start;
    } else if (offset >= inode.size) {
        /* The rest of the last block, and what is free right behind it */
        blocks = space_reserve_at(&disk->space, here.start + 1,
                                  min_u64(count - 1, available));
    } else {
        return ERR_BAD_ARGUMENT;
    }

    uint64_t address = here.start * DISK_BLOCK_SIZE + skip;
    uint64_t end = (blocks.start + blocks.count) * DISK_BLOCK_SIZE;

    *reservation = (DiskReservation){
        .inode = number,
        .offset = offset,
        .range = { address, min_u64(end - address, limit) },
        .blocks = blocks,
    };
    list_append(&disk->reservations, &reservation->link);
    return ERR_NONE;
}

/*
 * Gives the file the first blocks of a reservation. Only the last of them can
 * meet the extent that follows.
 */
static Status commit_blocks(Disk *disk, DiskReservation *reservation,
                            uint64_t file_block, uint64_t count)
{
    DiskExtent *blocks = &reservation->blocks;
    DiskExtent gained = { blocks->start, count };
    DiskExtent *extent = tree_marked(&disk->tree, &reservation->extent_mark);

    if (extent && count < blocks->count) {
        extent->count += count;
    } else {
        TRY(extent_add(disk, reservation->inode, file_block, gained,
                       &reservation->extent_mark));
    }
    blocks->start += count;
    blocks->count -= count;
    space_use(&disk->space, gained);
    return ERR_NONE;
}

Status disk_commit(Disk *disk, DiskReservation *reservation, uint64_t size)
{
    DiskRange *range = &reservation->range;

    if (!reservation->inode || size > range->size) {
        return ERR_BAD_ARGUMENT;
    }
    if (size == 0) {
        return ERR_NONE;
    }

    uint64_t gained =
        blocks_for(range->address + size) - reservation->blocks.start;

    if (gained > 0) {
        uint64_t end = blocks_for(reservation->offset + size);

        TRY(commit_blocks(disk, reservation, end - gained, gained));
    }
    range->address += size;
    range->size -= size;
    reservation->offset += size;

    DiskMark *mark = &reservation->inode_mark;
    DiskInode *inode =
        tree_marked(&disk->tree, mark)
            ?: tree_mark(&disk->tree, inode_key(reservation->inode), mark);

    inode->size = max_u64(inode->size, reservation->offset);
    inode->blocks += gained;
    inode->modified = inode->changed = disk_now(disk);
    return ERR_NONE;
}

DiskRange data_reserved_tail(Disk *disk, const DiskReservation *reservation)
{
    uint64_t address = reservation->range.address;
    uint64_t end = reservation->blocks.start * DISK_BLOCK_SIZE;
    DiskInode inode;

    if (address < end &&
        disk_stat(disk, reservation->inode, &inode) == ERR_NONE) {
        uint64_t within = inode.size - min_u64(inode.size, reservation->offset);

        if (within < end - address) {
            return (DiskRange){ address + within, end - address - within };
        }
    }
    return (DiskRange){ address, 0 };
}

void disk_release(Disk *disk, DiskReservation *reservation)
{
    if (reservation->inode) {
        data_clear(disk, data_reserved_tail(disk, reservation));
        space_release(&disk->space, reservation->blocks);
        link_remove(&reservation->link);
        *reservation = (DiskReservation){ 0 };
    }
}

void disk_clear_tail(Disk *disk, uint64_t number)
{
    DiskInode inode;
    DiskRange last;

    if (data_stat(disk, number, &inode) != ERR_NONE || inode.size == 0 ||
        disk_map(disk, number, inode.size - 1, &last) != ERR_NONE ||
        last.address == DISK_HOLE) {
        return;
    }

    uint64_t end = align_up(inode.size, DISK_BLOCK_SIZE);

    LIST_FOR_EACH (reservation, &disk->reservations, DiskReservation, link) {
        if (reservation->inode == number &&
            reservation->offset + reservation->range.size > inode.size) {
            end = min_u64(end, max_u64(inode.size, reservation->offset));
        }
    }
    data_clear(disk, (DiskRange){ last.address + 1, end - inode.size });
}

Status disk_truncate(Disk *disk, uint64_t number, uint64_t size)
{
    DiskInode inode;
    DiskRange cut;

    TRY(data_stat(disk, number, &inode));
    if (size > DISK_MAX_FILE_SIZE) {
        return ERR_FILE_TOO_LARGE;
    }
    if (data_is_reserved(disk, number)) {
        return ERR_IN_USE;
    }
    TRY(disk_map(disk, number, size, &cut));
    if (cut.address != DISK_HOLE) {
        cut.size = align_up(size, DISK_BLOCK_SIZE) - size;
        data_clear(disk, cut);
    }
    inode.blocks -= data_free_from(disk, number, blocks_for(size));
    inode.size = size;
    inode.modified = inode.changed = disk_now(disk);
    *inode_edit(disk, number) = inode;
    return ERR_NONE;
}

/* Writes as much as is contiguous, and says how much that was. */
static Status write_piece(Disk *disk, uint64_t number, uint64_t offset,
                          const char *data, size_t *size)
{
    DiskReservation reservation = { 0 };
    DiskRange range;

    TRY(disk_map(disk, number, offset, &range));
    if (range.address == DISK_HOLE) {
        TRY(disk_reserve(disk, number, offset, *size, &reservation));
        range = reservation.range;
    }
    *size = min_u64(*size, range.size);
    disk->device.write(disk->device.context, range.address, data, *size);
    if (!reservation.inode) {
        DiskInode *inode = inode_edit(disk, number);

        inode->modified = inode->changed = disk_now(disk);
        return ERR_NONE;
    }

    Status status = disk_commit(disk, &reservation, *size);

    disk_release(disk, &reservation);
    return status;
}

Status disk_write(Disk *disk, uint64_t number, uint64_t offset,
                  const void *data, size_t size, size_t *done)
{
    *done = 0;
    while (*done < size) {
        size_t piece = size - *done;

        TRY(write_piece(disk, number, offset + *done,
                        (const char *)data + *done, &piece));
        *done += piece;
    }
    return ERR_NONE;
}
