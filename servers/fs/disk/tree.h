/*
 * The B+ tree that holds all metadata
 *
 * A value that it hands out is valid until the next call. Callers ask
 * tree_has_room before they change anything, so that no change fails half-way.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DISK_TREE_H
#define DISK_TREE_H

#include "servers/fs/disk/cache.h"
#include "servers/fs/disk/node.h"
#include "servers/fs/disk/space.h"

#define TREE_RECENT_BITS 5

/* The way from the root to where a key is or belongs, by level */
typedef struct TreePath {
    DiskKey key;
    DiskKey low;     /* the leaf's keys are from this one on, */
    DiskKey high;    /* and below this one */
    uint64_t shape;  /* the tree's, when the rank in the leaf was found */
    uint64_t layout; /* the tree's, when the rest was */
    unsigned levels;
    uint64_t block[DISK_MAX_LEVELS];
    unsigned rank[DISK_MAX_LEVELS]; /* items up to and including the key */
} TreePath;

typedef struct Tree {
    Cache *cache;
    Space *space;
    uint64_t root;
    uint64_t shape;  /* counts the insertions and removals of items */
    uint64_t layout; /* and of nodes */

    /*
     * By a hash of the key. Most requests seek what the one before has: a name
     * or an extent, and an inode. So inodes have a table to themselves.
     */
    TreePath recent[2][1 << TREE_RECENT_BITS];
    const TreePath *latest; /* of those, or NULL */
} Tree;

/* Gives a new volume its empty root node. */
void tree_plant(Tree *tree);

/* The value with this key, or NULL */
const void *tree_find(Tree *tree, DiskKey key);

/* The key must be there. */
void *tree_edit(Tree *tree, DiskKey key);

/* Grows whenever a value may have moved, or its block has become clean. */
static inline uint64_t tree_age(const Tree *tree)
{
    return tree->shape + tree->cache->write_backs;
}

/* As tree_edit, for a caller that will edit the value again and again */
static inline void *tree_mark(Tree *tree, DiskKey key, DiskMark *mark)
{
    mark->value = tree_edit(tree, key);
    mark->age = tree_age(tree);
    return mark->value;
}

/* The value, ready to be edited. NULL if it has to be sought. */
static inline void *tree_marked(const Tree *tree, const DiskMark *mark)
{
    return mark->age == tree_age(tree) ? mark->value : NULL;
}

/* The nearest item at or after a key */
bool tree_ceiling(Tree *tree, DiskKey key, Item *item);

/* At or after it, or at or before it, among those of its inode and kind */
bool tree_next(Tree *tree, DiskKey key, Item *item);
bool tree_previous(Tree *tree, DiskKey key, Item *item);

/* Whether the free blocks suffice for so many insertions, at worst */
bool tree_has_room(Tree *tree, unsigned insertions);

/* The key must be new. */
void tree_insert(Tree *tree, DiskKey key, const void *value, size_t size);

/* The key must be there. Removing never needs a block. */
void tree_remove(Tree *tree, DiskKey key);

#endif
