/*
 * A mounted volume, and what the files of this directory offer each other
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DISK_VOLUME_H
#define DISK_VOLUME_H

#include "servers/fs/disk/tree.h"

#define SIGHTING_SETS 128

/* Where a directory's entry in its parent was. It may have moved since. */
typedef struct Sighting {
    uint64_t directory;
    uint64_t index;
} Sighting;

struct Disk {
    DiskDevice device;
    Cache cache;
    Space space;
    Tree tree;
    uint64_t next_inode;
    uint64_t inodes;
    uint64_t orphans;
    uint64_t generation;
    List reservations;
    Sighting sightings[SIGHTING_SETS][2]; /* by number, the later one first */
};

static inline int64_t disk_now(const Disk *disk)
{
    return disk->device.now(disk->device.context);
}

static inline DiskKey inode_key(uint64_t number)
{
    return key_make(number, DISK_ITEM_INODE, 0);
}

/* The inode must exist. The pointer lasts until the next use of the tree. */
DiskInode *inode_edit(Disk *disk, uint64_t number);

/* ERR_NO_SPACE if all numbers are used up, which takes a forged file */
Status inode_check_number(const Disk *disk);

/* Stores a new inode with the present time, and returns its number. */
uint64_t inode_add(Disk *disk, DiskInode inode);

/* Stores a target, and the number of insertions that this takes */
void inode_add_target(Disk *disk, uint64_t number, const char *target,
                      size_t length);
unsigned inode_target_pieces(size_t length);

void inode_destroy_orphans(Disk *disk);

/* Frees a file's blocks from `first` on, and returns how many they were. */
uint64_t data_free_from(Disk *disk, uint64_t number, uint64_t first);

bool data_is_reserved(const Disk *disk, uint64_t number);

/*
 * The part of a reservation that lies past the file's end, but in a block of
 * the file. A client may have written there, and it must not be kept.
 */
DiskRange data_reserved_tail(Disk *disk, const DiskReservation *reservation);

#endif
