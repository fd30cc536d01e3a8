/*
 * Leases: a file's own frames, handed out to be mapped (thesis 5.9.4)
 *
 * A lease is a child of the volume's memory capability, for a part of one
 * extent. Revoking it unmaps its pages everywhere. They then fault again, and
 * the pager asks for a new one. So the server revokes whenever it has a reason:
 * before it frees blocks, when a hole gets data, and to learn of the next write
 * after a save.
 *
 * What a mapping writes past the end of a file is cleared before the file grows
 * or is saved.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "abi/layout.h"
#include "servers/fs/fs.h"
#include "skerry/capability.h"

/* One more takes the place of the oldest. */
#define MAX_LEASES 1024

/* How much of a hole gets blocks when one of its pages is written */
#define FILL_SIZE (16 * DISK_BLOCK_SIZE)

_Static_assert(DISK_BLOCK_SIZE == LAYOUT_PAGE_SIZE, "a block is a frame");

typedef struct Lease {
    const OpenFile *file;
    Selector memory;
    bool is_writable;
    bool is_hole; /* it shows zeros that are not the file's */
    Link in_node;
    Link in_all;
} Lease;

static List all_leases;
static size_t lease_count;

static void lease_revoke(Lease *lease)
{
    selector_free(lease->memory, 1);
    link_remove(&lease->in_node);
    link_remove(&lease->in_all);
    lease_count--;
    free(lease);
}

static void leases_revoke(Node *node, const OpenFile *file, bool only_holes)
{
    for (Link *link = node->leases.first; link;) {
        Lease *lease = CONTAINER_OF(link, Lease, in_node);

        link = link->next;
        if ((!file || lease->file == file) && (!only_holes || lease->is_hole)) {
            lease_revoke(lease);
        }
    }
}

/* A mapping can write past the end of the file, in its last block. */
static void node_wipe_tail(const Node *node)
{
    if (node->was_mapped_writable) {
        disk_clear_tail(node->place.volume->disk, node->place.inode);
    }
}

void leases_before_commit(Node *node)
{
    leases_revoke(node, NULL, true);
    node_wipe_tail(node);
}

void leases_before_truncate(Node *node)
{
    leases_revoke(node, NULL, false);
    node_wipe_tail(node);
}

void leases_before_close(const OpenFile *file)
{
    leases_revoke(node_of(file), file, false);
    node_wipe_tail(node_of(file));
}

void leases_before_save(void)
{
    for (Link *link = all_leases.first; link;) {
        Lease *lease = CONTAINER_OF(link, Lease, in_all);

        link = link->next;
        if (lease->is_writable) {
            lease_revoke(lease);
        }
    }
    nodes_visit(node_wipe_tail);
}

/* Finds the extent or hole around a block, from as round a start as it can. */
static Status find_piece(Place place, uint64_t offset, uint64_t *start,
                         DiskRange *piece)
{
    for (uint64_t step = LAYOUT_MAP_SPAN; step >= DISK_BLOCK_SIZE; step /= 2) {
        *start = align_down(offset, step);
        TRY(disk_map(place.volume->disk, place.inode, *start, piece));
        if (piece->address == DISK_HOLE) {
            piece->size = min_u64(piece->size, ZEROS_SIZE);
        }
        if (offset - *start < piece->size) {
            return ERR_NONE;
        }
    }
    return ERR_PAST_END;
}

/* It waits for no writer, as that could hold up the pager. */
static Status fill_hole(Node *node, uint64_t offset, DiskRange *piece)
{
    Disk *disk = node->place.volume->disk;

    TRY(disk_map(disk, node->place.inode, offset, piece));
    piece->size = min_u64(piece->size, FILL_SIZE);
    TRY(node_reserve(node, offset, piece->size));
    piece->address = node->reservation.range.address;
    piece->size = min_u64(piece->size, node->reservation.range.size);
    leases_before_commit(node);

    Status status = disk_commit(disk, &node->reservation, piece->size);
    node_release(node);
    return status;
}

static Status prepare_write(Node *node, uint64_t offset, uint64_t *start,
                            DiskRange *piece)
{
    if (piece->address == DISK_HOLE) {
        *start = offset;
        TRY(fill_hole(node, offset, piece));
    }
    node->was_mapped_writable = true;
    return data_touch(node);
}

static Status lease_create(const OpenFile *file, DiskRange piece,
                           unsigned rights, Selector *memory)
{
    Node *node = node_of(file);
    bool is_hole = piece.address == DISK_HOLE;
    const MemoryGate *whole = is_hole ? &zeros : &node->place.volume->memory;
    Lease *lease = calloc(1, sizeof(*lease));
    MemoryGate part;

    if (!lease) {
        return ERR_NO_MEMORY;
    }

    Status status = memory_gate_derive(
        &part, whole, is_hole ? 0 : piece.address, piece.size, rights);
    if (status != ERR_NONE) {
        free(lease);
        return status;
    }
    *lease = (Lease){ .file = file,
                      .memory = part.selector,
                      .is_writable = rights & RIGHT_WRITE,
                      .is_hole = is_hole };
    list_append(&node->leases, &lease->in_node);
    list_append(&all_leases, &lease->in_all);
    lease_count++;
    *memory = part.selector;
    return ERR_NONE;
}

static Status lease_check(const OpenFile *file, const FileLease *terms)
{
    if (node_of(file)->is_directory) {
        return ERR_IS_DIRECTORY;
    }
    if (terms->rights & ~RIGHT_WRITE) {
        return ERR_BAD_ARGUMENT;
    }
    if (!open_file_allows(file, DIRECTION_IN) ||
        (terms->rights && !open_file_allows(file, DIRECTION_OUT))) {
        return ERR_DENIED;
    }
    return terms->offset % DISK_BLOCK_SIZE == 0 ? ERR_NONE : ERR_MISALIGNED;
}

Status lease_grant(const OpenFile *file, FileLease *terms, Selector *memory)
{
    Node *node = node_of(file);
    uint64_t start;
    DiskRange piece;

    TRY(lease_check(file, terms));
    TRY(find_piece(node->place, terms->offset, &start, &piece));
    if (terms->rights & RIGHT_WRITE) {
        TRY(prepare_write(node, terms->offset, &start, &piece));
    }
    piece.size = align_up(piece.size, DISK_BLOCK_SIZE);
    terms->rights |= RIGHT_READ | RIGHT_EXECUTE;
    terms->offset = start;
    terms->size = piece.size;

    if (lease_count == MAX_LEASES) {
        lease_revoke(LIST_FIRST_OF(&all_leases, Lease, in_all));
    }
    return lease_create(file, piece, terms->rights, memory);
}
