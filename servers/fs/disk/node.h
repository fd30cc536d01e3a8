/*
 * Keys, and the sorted items within one node of the tree
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DISK_NODE_H
#define DISK_NODE_H

#include "abi/disk.h"
#include "util/macros.h"

#define NODE_ROOM (DISK_BLOCK_SIZE - sizeof(DiskNode))
#define KEY_MAX_INDEX ((UINT64_C(1) << DISK_INDEX_BITS) - 1)

typedef struct Item {
    DiskKey key;
    const void *value;
    size_t size;
} Item;

static inline DiskKey key_make(uint64_t inode, DiskItemKind kind,
                               uint64_t index)
{
    return (DiskKey){ inode, (uint64_t)kind << DISK_INDEX_BITS | index };
}

static inline uint64_t key_kind(DiskKey key)
{
    return key.position >> DISK_INDEX_BITS;
}

static inline uint64_t key_index(DiskKey key)
{
    return key.position & KEY_MAX_INDEX;
}

static inline bool key_is_below(DiskKey a, DiskKey b)
{
    return a.inode != b.inode ? a.inode < b.inode : a.position < b.position;
}

static inline bool key_equals(DiskKey a, DiskKey b)
{
    return a.inode == b.inode && a.position == b.position;
}

/* The bytes of a node's heap that an item with such a value takes */
static inline size_t item_span(size_t value_size)
{
    return sizeof(DiskKey) + align_up(value_size, sizeof(uint64_t));
}

static inline size_t item_load(size_t value_size)
{
    return sizeof(DiskSlot) + item_span(value_size);
}

static inline Item node_item(const DiskNode *node, unsigned index)
{
    DiskSlot slot = node->slots[index];
    const DiskKey *key = (const DiskKey *)((const char *)node + slot.offset);

    return (Item){ *key, key + 1, slot.size };
}

static inline uint64_t node_child(const DiskNode *node, unsigned index)
{
    return *(const uint64_t *)node_item(node, index).value;
}

static inline bool node_has_room(const DiskNode *node, size_t load)
{
    return node->load + load <= NODE_ROOM;
}

/* Makes an empty node of a block of zeros. */
void node_init(DiskNode *node, unsigned level);

/* How many items have a key up to and including this one */
unsigned node_rank(const DiskNode *node, DiskKey key);

/* There must be room, and the value must lie outside the node. */
void node_insert(DiskNode *node, unsigned index, Item item);

void node_remove(DiskNode *node, unsigned index);

/* The index that divides the load most evenly */
unsigned node_middle(const DiskNode *node);

/* Moves the items from `first` on to the end of another node. */
void node_move(DiskNode *to, DiskNode *from, unsigned first);

#endif
