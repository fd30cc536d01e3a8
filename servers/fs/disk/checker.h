/*
 * What the two halves of the check share: check.c verifies blocks and nodes,
 * and hands each item in turn to check_items.c, which verifies their meaning
 *
 * Their functions return false once a fault is reported.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DISK_CHECKER_H
#define DISK_CHECKER_H

#include "servers/fs/disk/check.h"
#include "servers/fs/disk/node.h"

typedef struct CheckedInode {
    uint64_t number;
    const DiskInode *inode;
    uint64_t names;          /* entries that refer to it */
    uint64_t subdirectories; /* among its own entries */
    uint64_t content;        /* entries, blocks or bytes of target so far */
    uint64_t end;            /* the file block after its latest extent */
    uint64_t walk; /* the inode whose walk to the root first came by */
} CheckedInode;

typedef struct Checker {
    const uint8_t *bytes;
    const DiskSuperblock *superblock;
    DiskReport report;
    uint8_t *claimed;     /* a bit for each block that something refers to */
    CheckedInode *inodes; /* sorted by number */
    uint64_t inode_count;
    Item *entries; /* sorted by key */
    uint64_t entry_count;
} Checker;

static inline const void *checker_block(const Checker *checker, uint64_t block)
{
    return checker->bytes + block * DISK_BLOCK_SIZE;
}

/* Reports damage. */
void checker_fail(Checker *checker, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns from the calling function unless the condition holds. */
#define REQUIRE(checker, condition, ...)        \
    do {                                        \
        if (!(condition)) {                     \
            checker_fail(checker, __VA_ARGS__); \
            return false;                       \
        }                                       \
    } while (0)

bool checker_out_of_memory(Checker *checker);

/* Each block may be claimed once, which also ends any cycle. */
bool checker_claim(Checker *checker, DiskExtent blocks);

bool check_is_zero(const void *bytes, size_t size);

bool check_item(Checker *checker, Item item);

/* After the last item: links, counts, and a way to the root from everywhere */
bool check_relations(Checker *checker);

#endif
