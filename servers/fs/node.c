/*
 * The inodes that are open, and the tickets that name them to the pager
 *
 * An inode outlives its last name for as long as it is open. Its reservation
 * outlives a window, so that writers who take turns do not each pay for one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "servers/fs/fs.h"
#include "util/random.h"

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
    node->writers += open_file_allows(opened, DIRECTION_OUT);
    *file = opened;
    return ERR_NONE;
}

/* If this fails the inode stays an orphan, which the next mount removes. */
static void destroy(Place place)
{
    pipe_key_forget(place);
    (void)disk_destroy(place.volume->disk, place.inode);
}

void node_close(OpenFile *file)
{
    Node *node = node_of(file);

    if (open_file_allows(file, DIRECTION_OUT) && !node->appender) {
        node_release(node);
    }
    node->writers -= open_file_allows(file, DIRECTION_OUT);
    leases_before_close(file);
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

Status node_reserve(Node *node, uint64_t position, uint64_t size)
{
    Disk *disk = node->place.volume->disk;

    node_release(node);

    Status status = disk_reserve(disk, node->place.inode, position, size,
                                 &node->reservation);
    if (status == ERR_NO_SPACE && nodes_make_room()) {
        return disk_reserve(disk, node->place.inode, position, size,
                            &node->reservation);
    }
    return status;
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
        &(Region){ &volume->memory, range->address, range->size });
    disk_release(volume->disk, &node->reservation);
}

bool nodes_make_room(void)
{
    bool has_released = false;

    for (size_t i = 0; i < NODE_BUCKETS; i++) {
        LIST_FOR_EACH (node, &buckets[i], Node, link) {
            if (node->reservation.inode != 0) {
                node_release(node);
                has_released = true;
            }
        }
    }
    return has_released;
}

void nodes_visit(void (*visit)(const Node *node))
{
    for (size_t i = 0; i < NODE_BUCKETS; i++) {
        LIST_FOR_EACH (node, &buckets[i], Node, link) {
            visit(node);
        }
    }
}

/* A ticket is random, but for the bits that name its node's bucket. */
Status perform_ticket(FileCall *call)
{
    Node *node = node_of(call->file);
    uint64_t *ticket =
        &node->tickets[open_file_allows(call->file, DIRECTION_OUT)];

    if (node->is_directory) {
        return ERR_IS_DIRECTORY;
    }
    if (!open_file_allows(call->file, DIRECTION_IN)) {
        return ERR_DENIED;
    }
    while (*ticket == 0) {
        *ticket = align_down(random_word(), NODE_BUCKETS) +
                  node->place.inode % NODE_BUCKETS;
    }
    call->reply.position = *ticket;
    return ERR_NONE;
}

static Node *ticket_find(uint64_t ticket)
{
    LIST_FOR_EACH (node, &buckets[ticket % NODE_BUCKETS], Node, link) {
        if (node->tickets[false] == ticket || node->tickets[true] == ticket) {
            return node;
        }
    }
    return NULL;
}

Status perform_redeem(FileCall *call)
{
    uint64_t ticket = call->request->offset;
    const Node *node = ticket ? ticket_find(ticket) : NULL;
    OpenFile *file;
    uint32_t number;

    if (!node) {
        return ERR_NOT_FOUND;
    }

    unsigned access =
        node->tickets[true] == ticket ? OPEN_READ_WRITE : OPEN_READ;
    if (access != OPEN_READ && call->client->is_read_only) {
        return ERR_READ_ONLY;
    }
    TRY(node_open(node->place, false, access, &file));
    TRY(handle_create(call->client, file, &number));
    call->reply.value = number;
    call->reply.size = access;
    return ERR_NONE;
}
