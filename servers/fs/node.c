/*
 * The inodes that are open
 *
 * An inode outlives its last name for as long as it is open. Its reservation
 * outlives a window, so that writers who take turns do not each pay for one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "servers/fs/fs.h"

#define NODE_BUCKETS 1024

static List buckets[NODE_BUCKETS];

static List *bucket_of(Place place)
{
    return &buckets[place.inode % NODE_BUCKETS];
}

static Node *node_find(Place place)
{
    LIST_FOR_EACH (node, bucket_of(place), Node, link) {
        if (place_equals(node->place, place)) {
            return node;
        }
    }
    return NULL;
}

static Node *node_create(Place place, bool is_directory)
{
    Node *node = calloc(1, sizeof(*node));

    if (node) {
        node->place = place;
        node->is_directory = is_directory;
        list_append(bucket_of(place), &node->link);
    }
    return node;
}

Status node_open(Place place, bool is_directory, unsigned flags,
                 OpenFile **file)
{
    OpenFile *opened = calloc(1, sizeof(*opened));
    Node *node = node_find(place);

    if (opened && !node) {
        node = node_create(place, is_directory);
    }
    if (!opened || !node) {
        free(opened);
        return ERR_NO_MEMORY;
    }
    node->opens++;
    opened->resource = &node->resource;
    opened->flags = flags & (OPEN_ACCESS_MASK | OPEN_STATUS_MASK);
    *file = opened;
    return ERR_NONE;
}

/* If this fails the inode stays an orphan, which the next mount removes. */
static void destroy(Place place)
{
    (void)disk_destroy(place.volume->disk, place.inode);
}

void node_close(OpenFile *file)
{
    Node *node = node_of(file);

    if (open_file_allows(file, DIRECTION_OUT) && !node->appender) {
        node_release(node);
    }
    free(file);
    if (--node->opens > 0) {
        return;
    }
    if (node->is_orphan) {
        destroy(node->place);
    }
    link_remove(&node->link);
    free(node);
}

void node_orphan(Place place)
{
    Node *node = node_find(place);

    if (node) {
        node->is_orphan = true;
    } else {
        destroy(place);
    }
}

void node_release(Node *node)
{
    const DiskRange *range = &node->reservation.range;
    Volume *volume = node->place.volume;

    if (node->reservation.inode == 0) {
        return;
    }
    if (node->appender) {
        handle_take_back(node->appender, NULL);
    }
    resource_take_back(
        &node->resource,
        &(Region){ volume->memory.selector, range->address, range->size });
    disk_release(volume->disk, &node->reservation);
}

bool nodes_make_room(void)
{
    bool has_released = false;

    for (size_t i = 0; i < NODE_BUCKETS; i++) {
        LIST_FOR_EACH (node, &buckets[i], Node, link) {
            if (node->reservation.inode != 0 &&
                !(node->appender && node->appender->window.is_fresh)) {
                node_release(node);
                has_released = true;
            }
        }
    }
    return has_released;
}
