/*
 * The B+ tree that holds all metadata
 *
 * A full node splits in two, and two neighbours that fit into one are merged.
 * Nothing else moves items, so an only child may be an empty leaf.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/tree.h"

#include <assert.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

#define FIRST_KEY ((DiskKey){ 0, 0 })
#define LAST_KEY ((DiskKey){ UINT64_MAX, UINT64_MAX }) /* no item has it */

/* Finds the leaf, and leaves the rank in it to the caller. */
static void tree_descend(Tree *tree, DiskKey key, TreePath *path)
{
    uint64_t block = tree->root;
    const DiskNode *node = cache_read(tree->cache, block);

    path->layout = tree->layout;
    path->low = FIRST_KEY;
    path->high = LAST_KEY;
    path->levels = node->level + 1U;
    assert(path->levels <= DISK_MAX_LEVELS);
    for (unsigned level = node->level; level > 0; level--) {
        node = cache_read(tree->cache, block);

        unsigned rank = node_rank(node, key);

        path->block[level] = block;
        path->rank[level] = rank;
        path->low = node_item(node, rank - 1).key;
        if (rank < node->count) {
            path->high = node_item(node, rank).key;
        }
        block = node_child(node, rank - 1);
    }
    path->block[0] = block;
}

static inline bool path_leads_to(const Tree *tree, const TreePath *path,
                                 DiskKey key)
{
    return path && path->levels > 0 && path->layout == tree->layout &&
           !key_is_below(key, path->low) && key_is_below(key, path->high);
}

/* Work in the order of the keys goes down the tree once for each leaf. */
static void tree_seek(Tree *tree, DiskKey key, TreePath *path)
{
    if (!path_leads_to(tree, path, key)) {
        if (path_leads_to(tree, tree->latest, key)) {
            *path = *tree->latest;
        } else {
            tree_descend(tree, key, path);
        }
    }
    path->key = key;
    path->shape = tree->shape;
    path->rank[0] = node_rank(cache_read(tree->cache, path->block[0]), key);
    tree->latest = path;
}

/* Returns the leaf. The path lasts until the next search. */
static inline const DiskNode *tree_search(Tree *tree, DiskKey key,
                                          const TreePath **path)
{
    uint64_t hash = (key.inode + key.position) * GOLDEN_RATIO;
    TreePath *recent = &tree->recent[key_kind(key) == DISK_ITEM_INODE]
                                    [hash >> (64 - TREE_RECENT_BITS)];

    if (recent->levels == 0 || recent->shape != tree->shape ||
        !key_equals(recent->key, key)) {
        tree_seek(tree, key, recent);
    }
    *path = recent;
    return cache_read(tree->cache, recent->block[0]);
}

static bool leaf_holds(const DiskNode *leaf, const TreePath *path, DiskKey key)
{
    return path->rank[0] > 0 &&
           key_equals(node_item(leaf, path->rank[0] - 1).key, key);
}

const void *tree_find(Tree *tree, DiskKey key)
{
    const TreePath *path;
    const DiskNode *leaf = tree_search(tree, key, &path);

    return leaf_holds(leaf, path, key)
               ? node_item(leaf, path->rank[0] - 1).value
               : NULL;
}

void *tree_edit(Tree *tree, DiskKey key)
{
    const TreePath *path;
    const DiskNode *leaf = tree_search(tree, key, &path);

    assert(leaf_holds(leaf, path, key));
    leaf = cache_edit(tree->cache, path->block[0]);
    return (void *)node_item(leaf, path->rank[0] - 1).value;
}

/* The lowest key that belongs to a later leaf, if there is such a leaf */
static bool path_key_after(const TreePath *path, DiskKey *key)
{
    *key = path->high;
    return !key_equals(path->high, LAST_KEY);
}

/* The highest key that belongs to an earlier leaf, likewise */
static bool path_key_before(const TreePath *path, DiskKey *key)
{
    *key = path->low;
    key->inode -= key->position == 0;
    key->position--;
    return !key_equals(path->low, FIRST_KEY);
}

bool tree_ceiling(Tree *tree, DiskKey key, Item *item)
{
    const TreePath *path;

    do {
        const DiskNode *leaf = tree_search(tree, key, &path);
        unsigned index = path->rank[0] - leaf_holds(leaf, path, key);

        if (index < leaf->count) {
            *item = node_item(leaf, index);
            return true;
        }
    } while (path_key_after(path, &key));
    return false;
}

static bool tree_floor(Tree *tree, DiskKey key, Item *item)
{
    const TreePath *path;

    do {
        const DiskNode *leaf = tree_search(tree, key, &path);

        if (path->rank[0] > 0) {
            *item = node_item(leaf, path->rank[0] - 1);
            return true;
        }
    } while (path_key_before(path, &key));
    return false;
}

static bool keys_are_kin(DiskKey a, DiskKey b)
{
    return a.inode == b.inode && key_kind(a) == key_kind(b);
}

bool tree_next(Tree *tree, DiskKey key, Item *item)
{
    return tree_ceiling(tree, key, item) && keys_are_kin(item->key, key);
}

bool tree_previous(Tree *tree, DiskKey key, Item *item)
{
    return tree_floor(tree, key, item) && keys_are_kin(item->key, key);
}

static uint64_t tree_new_node(Tree *tree, unsigned level)
{
    DiskExtent blocks = space_reserve(tree->space, 1, 1);

    tree->layout++;
    space_use(tree->space, blocks);
    node_init(cache_edit(tree->cache, blocks.start), level);
    return blocks.start;
}

static void tree_free_node(Tree *tree, uint64_t block)
{
    tree->layout++;
    cache_drop(tree->cache, block);
    space_free(tree->space, (DiskExtent){ block, 1 });
}

void tree_plant(Tree *tree)
{
    tree->root = tree_new_node(tree, 0);
}

bool tree_has_room(Tree *tree, unsigned insertions)
{
    const DiskNode *root = cache_read(tree->cache, tree->root);
    uint64_t levels = root->level + 1U;

    /* Each may split a node on every level, and one may add a level. */
    return levels < DISK_MAX_LEVELS &&
           tree->space->free_count >= insertions * (levels + 1);
}

/*
 * Inserts into a full node, and returns its new neighbour. At the very end of
 * the tree, where new inodes go, the old node stays full.
 */
static uint64_t tree_split(Tree *tree, DiskNode *left, unsigned index,
                           Item item, bool last_node)
{
    uint64_t block = tree_new_node(tree, left->level);
    DiskNode *right = cache_edit(tree->cache, block);

    if (last_node && index == left->count) {
        node_insert(right, 0, item);
        return block;
    }
    node_move(right, left, node_middle(left));
    if (index <= left->count) {
        node_insert(left, index, item);
    } else {
        node_insert(right, index - left->count, item);
    }
    return block;
}

static void tree_add_level(Tree *tree, unsigned level, Item second)
{
    uint64_t old_root = tree->root;

    tree->root = tree_new_node(tree, level);

    DiskNode *root = cache_edit(tree->cache, tree->root);

    node_insert(root, 0, (Item){ FIRST_KEY, &old_root, sizeof(old_root) });
    node_insert(root, 1, second);
}

void tree_insert(Tree *tree, DiskKey key, const void *value, size_t size)
{
    const TreePath *path;
    const DiskNode *leaf = tree_search(tree, key, &path);

    assert(!leaf_holds(leaf, path, key));
    tree->shape++;

    Item item = { key, value, size };
    bool last_leaf = key_equals(path->high, LAST_KEY);
    uint64_t neighbour;

    for (unsigned level = 0; level < path->levels; level++) {
        DiskNode *node = cache_edit(tree->cache, path->block[level]);

        if (node_has_room(node, item_load(item.size))) {
            node_insert(node, path->rank[level], item);
            return;
        }
        neighbour = tree_split(tree, node, path->rank[level], item, last_leaf);
        key = node_item(cache_read(tree->cache, neighbour), 0).key;
        item = (Item){ key, &neighbour, sizeof(neighbour) };
    }
    tree_add_level(tree, path->levels, item);
}

/* Moves child `index` into the one before it, if both exist and it fits. */
static void tree_merge(Tree *tree, uint64_t parent_block, unsigned index)
{
    const DiskNode *parent = cache_read(tree->cache, parent_block);

    if (index == 0 || index >= parent->count) {
        return;
    }

    uint64_t left = node_child(parent, index - 1);
    uint64_t right = node_child(parent, index);
    const DiskNode *right_node = cache_read(tree->cache, right);

    if (!node_has_room(cache_read(tree->cache, left), right_node->load)) {
        return;
    }
    node_move(cache_edit(tree->cache, left), cache_edit(tree->cache, right), 0);
    node_remove(cache_edit(tree->cache, parent_block), index);
    tree_free_node(tree, right);
}

static void tree_drop_idle_levels(Tree *tree)
{
    const DiskNode *root = cache_read(tree->cache, tree->root);

    while (root->level > 0 && root->count == 1) {
        uint64_t old_root = tree->root;

        tree->root = node_child(root, 0);
        tree_free_node(tree, old_root);
        root = cache_read(tree->cache, tree->root);
    }
}

void tree_remove(Tree *tree, DiskKey key)
{
    const TreePath *path;
    const DiskNode *leaf = tree_search(tree, key, &path);

    assert(leaf_holds(leaf, path, key));
    tree->shape++;
    node_remove(cache_edit(tree->cache, path->block[0]), path->rank[0] - 1);
    for (unsigned level = 1; level < path->levels; level++) {
        uint64_t layout = tree->layout;

        /* The child that has shrunk may take in its successor, or be taken. */
        tree_merge(tree, path->block[level], path->rank[level]);
        tree_merge(tree, path->block[level], path->rank[level] - 1);

        /*
         * Without a merge nothing above has shrunk. But a node with an only
         * child goes on, to be merged with a neighbour.
         */
        const DiskNode *node = cache_read(tree->cache, path->block[level]);
        if (tree->layout == layout && node->count > 1) {
            return;
        }
    }
    tree_drop_idle_levels(tree);
}
