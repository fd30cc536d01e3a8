/*
 * The extent file system's on-disk code (thesis 4.4.2), for the file server
 * and the host's image tool alike
 *
 * It knows inodes, names within a directory, and where data lies. Paths, open
 * files and permissions are the caller's. A call that fails has changed
 * nothing, unless it says otherwise. Inode numbers are never used again, and
 * one that is gone gives ERR_NOT_FOUND.
 *
 * Only disk_truncate, disk_release and disk_destroy free blocks. Take back
 * the clients' windows on them first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DISK_DISK_H
#define DISK_DISK_H

#include "abi/disk.h"
#include "abi/error.h"
#include "util/list.h"

typedef struct Disk Disk;

/* The memory that holds a volume. Accesses stay within it and cannot fail. */
typedef struct DiskDevice {
    void *context;
    uint64_t size;
    void (*read)(void *context, uint64_t address, void *data, size_t size);
    void (*write)(void *context, uint64_t address, const void *data,
                  size_t size);
    void (*clear)(void *context, uint64_t address, uint64_t size);
    int64_t (*now)(void *context); /* nanoseconds since 1970 */
} DiskDevice;

/* Volumes */

#define DISK_MIN_CACHE 16

/*
 * Mounts a device that holds a disk file followed by zeros; its size becomes
 * the capacity. Up to `cache_blocks` blocks of metadata are kept in memory
 * from malloc. Only the superblock is examined (ERR_DAMAGED, ERR_NEWER_FORMAT,
 * ERR_NO_SPACE for a device that is too small), so a file from elsewhere must
 * have passed disk_check.
 */
Status disk_mount(const DiskDevice *device, size_t cache_blocks, Disk **disk);

/* Mounts a device of zeros as a volume with an empty root directory. */
Status disk_format(const DiskDevice *device, size_t cache_blocks, Disk **disk);

/* Forgets the volume. Only disk_save makes something to mount again. */
void disk_unmount(Disk *disk);

typedef struct DiskUsage {
    uint64_t blocks;
    uint64_t free_blocks; /* that files can take, reserved ones included */
    uint64_t inodes;      /* in use; only space limits their number */
} DiskUsage;

DiskUsage disk_usage(const Disk *disk);

/* Grows whenever a directory is removed or moved. */
uint64_t disk_generation(const Disk *disk);

/* The free blocks that a new reservation can have, and that no other holds */
uint64_t disk_unreserved_blocks(const Disk *disk);

#define DISK_SAVE_CHUNK 32768

typedef Status DiskSink(void *context, uint64_t offset, const void *data,
                        size_t size);

/*
 * Passes the pieces of a disk file to the sink, whose error ends the save.
 * What lies between them is zero. Reservations may be open and clients may be
 * writing meanwhile: the file is valid all the same.
 */
Status disk_save(Disk *disk, DiskSink *sink, void *context, uint64_t *length);

/* Inodes */

static inline uint32_t inode_type(const DiskInode *inode)
{
    return inode->mode & DISK_TYPE_MASK;
}

static inline bool inode_is_directory(const DiskInode *inode)
{
    return inode_type(inode) == DISK_TYPE_DIRECTORY;
}

Status disk_stat(Disk *disk, uint64_t number, DiskInode *inode);

#define DISK_SET_MODE 1U /* the permission bits */
#define DISK_SET_USER 2U
#define DISK_SET_GROUP 4U
#define DISK_SET_ACCESSED 8U
#define DISK_SET_MODIFIED 16U

/* Takes the chosen fields from `values`, and updates the time of change. */
Status disk_set(Disk *disk, uint64_t number, unsigned fields,
                const DiskInode *values);

/*
 * Frees an orphan, an inode that has lost its last name, once nobody has it
 * open. Until then it works as before, but a directory takes no new entries.
 * ERR_IN_USE if it has a name or a reservation.
 */
Status disk_destroy(Disk *disk, uint64_t number);

/* Directories */

/* A name in a directory. It need not be terminated. */
typedef struct DiskName {
    uint64_t directory;
    const char *text;
    size_t length;
} DiskName;

/* Finds "." and ".." too. */
Status disk_lookup(Disk *disk, DiskName name, uint64_t *number);

/* Makes anything but a symbolic link. `mode` holds type and permissions. */
Status disk_create(Disk *disk, DiskName name, uint32_t mode, uint64_t device,
                   uint64_t *number);

Status disk_symlink(Disk *disk, DiskName name, const char *target,
                    size_t length, uint64_t *number);

/* Terminates the target. ERR_BAD_ARGUMENT if it is no symbolic link. */
Status disk_readlink(Disk *disk, uint64_t number,
                     char target[DISK_MAX_TARGET + 1], size_t *length);

Status disk_link(Disk *disk, DiskName name, uint64_t number);

/*
 * As POSIX's unlink, rmdir and rename, with Linux's errors. `orphan` is the
 * inode that has lost its last name and awaits disk_destroy, or 0.
 */
Status disk_unlink(Disk *disk, DiskName name, uint64_t *orphan);
Status disk_rmdir(Disk *disk, DiskName name, uint64_t *orphan);
Status disk_rename(Disk *disk, DiskName from, DiskName to, uint64_t *orphan);

/* Makes a regular file that is an orphan from the start. */
Status disk_create_orphan(Disk *disk, uint32_t permissions, uint64_t *number);

/* Gives such a file a name, in place of what had it. `orphan` is as above. */
Status disk_adopt(Disk *disk, uint64_t number, DiskName name, uint64_t *orphan);

typedef struct DiskListing {
    uint64_t inode;
    uint64_t next; /* the cookie that continues after this entry */
    uint32_t type; /* DISK_TYPE_* */
    uint32_t length;
    char name[DISK_MAX_NAME + 1]; /* terminated */
} DiskListing;

/*
 * The entry at or after a cookie, or ERR_END_OF_LIST. Cookie 0 gives "." and
 * ".." and then the rest. Cookies are below 2^57, and stay valid whatever is
 * added or removed.
 */
Status disk_list(Disk *disk, uint64_t directory, uint64_t cookie,
                 DiskListing *entry);

/*
 * A directory's entry in its parent. That takes a listing, unless the name was
 * used a short while ago.
 */
Status disk_find_entry(Disk *disk, uint64_t directory, DiskListing *entry);

/* File data */

#define DISK_HOLE 0

/* Bytes of the device */
typedef struct DiskRange {
    uint64_t address;
    uint64_t size;
} DiskRange;

/*
 * The longest contiguous range that starts at a file's byte `offset` and stays
 * within its size; an empty one at or past the end. The address DISK_HOLE
 * means that so many bytes have no blocks and read as zeros. Whoever writes
 * to a range sets the time with disk_set.
 */
Status disk_map(Disk *disk, uint64_t number, uint64_t offset, DiskRange *range);

/* Where a value of the tree lay when it was last edited: see tree.h */
typedef struct DiskMark {
    void *value;
    uint64_t age;
} DiskMark;

/*
 * Zeroed room for a file's bytes from `offset` on. The caller may read it,
 * and must not move it while it is open. Zeroed memory is a closed one.
 */
typedef struct DiskReservation {
    uint64_t inode; /* 0 when closed */
    uint64_t offset;
    DiskRange range;
    DiskExtent blocks; /* those of the range that the file does not own yet */
    Link link;

    /* What the last commit has changed, and the next is likely to */
    DiskMark inode_mark;
    DiskMark extent_mark; /* of the extent that `blocks` continue */
} DiskReservation;

/* What the thesis reserves for an append (4.4.3) */
#define DISK_APPEND_SIZE (128 * DISK_BLOCK_SIZE)

/*
 * Opens a reservation where disk_map finds no data: in a hole, at the end or
 * past it. It has at least one byte, and `wanted` rounded up to the end of a
 * block if such a run is free. A file has one at a time (ERR_IN_USE). After
 * ERR_NO_SPACE, releasing those of other files may help.
 */
Status disk_reserve(Disk *disk, uint64_t number, uint64_t offset,
                    uint64_t wanted, DiskReservation *reservation);

/*
 * Makes the first `size` bytes part of the file, and updates its size and
 * times. The reservation stays open with the rest, even if that is nothing.
 * ERR_NO_SPACE is rare, as some blocks are kept back for this.
 */
Status disk_commit(Disk *disk, DiskReservation *reservation, uint64_t size);

/* Clears and frees the rest, and closes the reservation if it is open. */
void disk_release(Disk *disk, DiskReservation *reservation);

/*
 * Restores the zeros after a file's end, in its last block, for a caller that
 * has let somebody write there. It leaves alone what a reservation covers.
 */
void disk_clear_tail(Disk *disk, uint64_t number);

/* Growing makes a hole. ERR_IN_USE while the file has a reservation. */
Status disk_truncate(Disk *disk, uint64_t number, uint64_t size);

/*
 * For a caller that holds the data itself. `done` counts the bytes written,
 * also after an error. It may need a reservation of its own.
 */
Status disk_write(Disk *disk, uint64_t number, uint64_t offset,
                  const void *data, size_t size, size_t *done);

#endif
