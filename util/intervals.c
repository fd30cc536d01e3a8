/*
 * Sets of intervals that do not overlap, as AVL trees
 *
 * The heights of an entry's two subtrees differ by one at most. A change goes
 * down from the root, and restores that on its way back.
 *
 * SPDX-License-Identifier: MIT
 */

#include "util/intervals.h"
#include "util/string.h"

/* No AVL tree of INTERVALS_MAX entries is as high. */
#define MAX_HEIGHT 24

/* The links that lead down from the root */
typedef struct Path {
    uint16_t *links[MAX_HEIGHT];
    unsigned length;
} Path;

static inline Interval *at(const Intervals *set, unsigned number)
{
    return intervals_entry(set, number);
}

static inline int height_of(const Interval *entry)
{
    return entry ? entry->height : 0;
}

/* Returns by how much its higher side is the taller. */
static inline int measure(const Intervals *set, Interval *entry)
{
    const Interval *lower = at(set, entry->children[0]);
    const Interval *higher = at(set, entry->children[1]);

    entry->height = 1 + max_u64(height_of(lower), height_of(higher));
    if (set->summarize) {
        set->summarize(entry, lower, higher);
    }
    return height_of(higher) - height_of(lower);
}

/* The child on that side takes its parent's place. */
static void rotate(const Intervals *set, uint16_t *link, bool side)
{
    Interval *parent = at(set, *link);
    uint16_t number = parent->children[side];
    Interval *child = at(set, number);

    parent->children[side] = child->children[!side];
    child->children[!side] = *link;
    *link = number;
    measure(set, parent);
    measure(set, child);
}

static void rebalance(const Intervals *set, const Path *path)
{
    for (unsigned depth = path->length; depth-- > 0;) {
        uint16_t *link = path->links[depth];
        Interval *entry = at(set, *link);
        int old_height = entry->height;
        int tilt = measure(set, entry);

        if (tilt < -1 || tilt > 1) {
            bool side = tilt > 0;
            const Interval *child = at(set, entry->children[side]);

            if (height_of(at(set, child->children[!side])) >
                height_of(at(set, child->children[side]))) {
                rotate(set, &entry->children[side], !side);
            }
            rotate(set, link, side);
        } else if (entry->height == old_height && !set->summarize) {
            return;
        }
    }
}

/* The link to the entry, or the empty one where it belongs, and those above */
static inline uint16_t *descend(Intervals *set, const Interval *entry,
                                Path *path)
{
    uint16_t *link = &set->root;
    unsigned length = 0;
    Interval *above;

    while ((above = at(set, *link)) && above != entry) {
        path->links[length++] = link;
        link = &above->children[entry->start > above->start];
    }
    path->length = length;
    return link;
}

void *intervals_insert(Intervals *set, const void *entry)
{
    uint16_t number = set->first_free ?: ++set->touched;
    Interval *added = at(set, number);
    Path path;

    if (set->first_free) {
        set->first_free = added->children[0];
    }
    set->count++;
    memcpy(added, entry, set->entry_size);
    added->children[0] = added->children[1] = 0;
    measure(set, added);
    *descend(set, added, &path) = number;
    rebalance(set, &path);
    return added;
}

/* Puts the next entry in the place of one that has two children. */
static void promote_next(const Intervals *set, uint16_t *place, Path *path)
{
    Interval *leaving = at(set, *place);
    uint16_t *link = &leaving->children[1];
    unsigned below = path->length + 1;

    path->links[path->length++] = place;
    while (at(set, *link)->children[0]) {
        path->links[path->length++] = link;
        link = &at(set, *link)->children[0];
    }

    Interval *next = at(set, *link);
    *place = *link;
    *link = next->children[1];
    next->children[0] = leaving->children[0];
    next->children[1] = leaving->children[1];
    next->height = leaving->height;
    path->links[below] = &next->children[1];
}

void intervals_remove(Intervals *set, void *entry)
{
    Interval *leaving = entry;
    Path path;
    uint16_t *link = descend(set, leaving, &path);
    uint16_t number = *link;

    if (leaving->children[0] && leaving->children[1]) {
        promote_next(set, link, &path);
    } else {
        *link = leaving->children[0] ?: leaving->children[1];
    }
    rebalance(set, &path);
    leaving->children[0] = set->first_free;
    set->first_free = number;
    set->count--;
}

void intervals_refresh(Intervals *set, const void *entry)
{
    Path path;
    uint16_t *link = descend(set, entry, &path);

    path.links[path.length++] = link;
    rebalance(set, &path);
}
