/*
 * The format of a volume and of a disk file (docs/disk-format.md)
 *
 * A volume is an array of blocks: the superblock, a bitmap for each group of
 * blocks, the nodes of one B+ tree that holds all metadata, and file data.
 * Numbers are little-endian. Free blocks, and the bytes past the end of a
 * file, are zero.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_DISK_H
#define ABI_DISK_H

#include <stdint.h>

#define DISK_MAGIC "SKERRYFS"
#define DISK_VERSION 1

#define DISK_BLOCK_SIZE UINT64_C(4096)
#define DISK_GROUP_BLOCKS (8 * DISK_BLOCK_SIZE)
#define DISK_MIN_BLOCKS UINT64_C(64)
#define DISK_MAX_BLOCKS (UINT64_C(1) << 28)

#define DISK_ROOT UINT64_C(1) /* the inode of the root directory */
#define DISK_MAX_NEXT_INODE ((uint64_t)INT64_MAX)
#define DISK_MAX_NAME 255
#define DISK_MAX_TARGET 4095
#define DISK_MAX_FILE_SIZE ((uint64_t)INT64_MAX)

/*
 * Block 0. Every version will keep the first four fields, so that a newer
 * file can be told from a damaged one.
 */
typedef struct DiskSuperblock {
    char magic[8];
    uint32_t version;
    uint32_t version_complement; /* ~version */
    uint64_t checksum;           /* of the whole file, with this field zero */
    uint64_t length;   /* blocks in the file; the last one is in use */
    uint64_t capacity; /* blocks in the volume when it was saved */
    uint64_t used;     /* blocks of nodes and file data */
    uint64_t tree;     /* the block of the root node */
    uint64_t next_inode;
    uint64_t inodes;
    uint64_t orphans; /* inodes without a name, which mounting removes */
} DiskSuperblock;
_Static_assert(sizeof(DiskSuperblock) == 80, "DiskSuperblock has no padding");

/* A group's bitmap is its first block, or follows the superblock. */
static inline uint64_t disk_bitmap_block(uint64_t group)
{
    return group == 0 ? 1 : group * DISK_GROUP_BLOCKS;
}

/* What the tree holds about an inode, and what each item's index means */
typedef enum DiskItemKind {
    DISK_ITEM_INODE,  /* 0: a DiskInode */
    DISK_ITEM_ENTRY,  /* the name's hash, then a serial number: a DiskEntry */
    DISK_ITEM_EXTENT, /* the first block within the file: a DiskExtent */
    DISK_ITEM_TARGET, /* n: the nth piece of a symbolic link's target */
} DiskItemKind;

#define DISK_INDEX_BITS 56
#define DISK_SERIAL_BITS 8
#define DISK_MAX_VALUE 1024 /* also the size of a target's full pieces */

/* Items are sorted by inode, then by position. */
typedef struct DiskKey {
    uint64_t inode;
    uint64_t position; /* kind << DISK_INDEX_BITS | index */
} DiskKey;

/* An item is a key and a value, at a multiple of 8 bytes in its node. */
typedef struct DiskSlot {
    uint16_t offset; /* of the key */
    uint16_t size;   /* of the value */
} DiskSlot;

#define DISK_MAX_LEVELS 8

/*
 * Slots grow from the start of a node and items from its end. Above level 0,
 * a value is the block of a child, and its key the child's lower bound.
 */
typedef struct DiskNode {
    uint16_t level;
    uint16_t count;
    uint16_t heap; /* no item lies below this offset */
    uint16_t load; /* bytes of all slots and items, with their padding */
    DiskSlot slots[];
} DiskNode;
_Static_assert(sizeof(DiskNode) == 8, "DiskNode has no padding");

/* The bits of a mode are Linux's. */
#define DISK_TYPE_MASK 0170000U
#define DISK_TYPE_FIFO 0010000U
#define DISK_TYPE_DEVICE 0020000U
#define DISK_TYPE_DIRECTORY 0040000U
#define DISK_TYPE_FILE 0100000U
#define DISK_TYPE_SYMLINK 0120000U
#define DISK_TYPE_SOCKET 0140000U
#define DISK_PERMISSION_MASK 07777U
#define DISK_TYPE_SHIFT 12

/* A character device's number, as Linux encodes small ones */
#define DISK_DEVICE(major, minor) ((uint64_t)(major) << 8 | (minor))

typedef struct DiskInode {
    uint32_t mode;
    uint32_t links; /* of a directory: 2 and one for each subdirectory */
    uint32_t user;
    uint32_t group;
    uint64_t size;   /* bytes of data or target; a directory's entries */
    uint64_t blocks; /* of data, holes not counted */
    union {
        uint64_t parent; /* of a directory; the root is its own */
        uint64_t device; /* of a character device */
    };
    int64_t accessed; /* nanoseconds since 1970 */
    int64_t modified;
    int64_t changed;
} DiskInode;
_Static_assert(sizeof(DiskInode) == 64, "DiskInode has no padding");

typedef struct DiskEntry {
    uint64_t inode;
    uint8_t type; /* the inode's mode >> DISK_TYPE_SHIFT */
    char name[];  /* up to the end of the value, with no terminator */
} DiskEntry;

typedef struct DiskExtent {
    uint64_t start;
    uint64_t count;
} DiskExtent;

#endif
