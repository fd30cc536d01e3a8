/*
 * The sorted items within one node of the tree
 *
 * Items stay where they are, and only their slots move. A removed item is
 * cleared, and its gap is closed when the room is needed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/node.h"

#include <assert.h>
#include <string.h>

void node_init(DiskNode *node, unsigned level)
{
    *node = (DiskNode){ .level = level, .heap = DISK_BLOCK_SIZE };
}

unsigned node_rank(const DiskNode *node, DiskKey key)
{
    unsigned low = 0;
    unsigned high = node->count;

    while (low < high) {
        unsigned middle = (low + high) / 2;

        if (key_is_below(key, node_item(node, middle).key)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static size_t node_gap(const DiskNode *node)
{
    return node->heap - sizeof(DiskNode) - node->count * sizeof(DiskSlot);
}

static void node_place(DiskNode *node, unsigned index, Item item)
{
    DiskSlot slot = { node->heap - item_span(item.size), item.size };
    DiskKey *key = (DiskKey *)((char *)node + slot.offset);

    *key = item.key;
    memcpy(key + 1, item.value, item.size);
    memmove(&node->slots[index + 1], &node->slots[index],
            (node->count - index) * sizeof(DiskSlot));
    node->slots[index] = slot;
    node->heap = slot.offset;
    node->load += item_load(item.size);
    node->count++;
}

static void node_compact(DiskNode *node)
{
    union {
        DiskNode node;
        uint64_t words[DISK_BLOCK_SIZE / sizeof(uint64_t)];
    } packed = { .words = { 0 } };

    node_init(&packed.node, node->level);
    for (unsigned index = 0; index < node->count; index++) {
        node_place(&packed.node, index, node_item(node, index));
    }
    memcpy(node, &packed, DISK_BLOCK_SIZE);
}

void node_insert(DiskNode *node, unsigned index, Item item)
{
    assert(node_has_room(node, item_load(item.size)));
    if (node_gap(node) < item_load(item.size)) {
        node_compact(node);
    }
    node_place(node, index, item);
}

void node_remove(DiskNode *node, unsigned index)
{
    DiskSlot slot = node->slots[index];

    memset((char *)node + slot.offset, 0, item_span(slot.size));
    if (slot.offset == node->heap) {
        node->heap += item_span(slot.size);
    }
    node->load -= item_load(slot.size);
    node->count--;
    memmove(&node->slots[index], &node->slots[index + 1],
            (node->count - index) * sizeof(DiskSlot));
    node->slots[node->count] = (DiskSlot){ 0 };
}

unsigned node_middle(const DiskNode *node)
{
    size_t before = 0;
    unsigned index = 0;

    while (2 * before + item_load(node->slots[index].size) < node->load) {
        before += item_load(node->slots[index++].size);
    }
    return index;
}

void node_move(DiskNode *to, DiskNode *from, unsigned first)
{
    for (unsigned index = first; index < from->count; index++) {
        node_insert(to, to->count, node_item(from, index));
    }
    while (from->count > first) {
        node_remove(from, from->count - 1U);
    }
}
