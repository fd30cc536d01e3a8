/*
 * A file's data: windows on it, truncation and allocation (thesis 4.4.3)
 *
 * A window is an extent of the file, or zeros for a hole, or the reservation
 * from which the file grows. Only one writer at a time has that, and it is
 * taken from that writer whenever another needs it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/fs.h"

#define MIN_RESERVATION (4 * DISK_BLOCK_SIZE)
#define MAX_RESERVATION (4 * DISK_APPEND_SIZE)
#define LONG_STREAM_RESERVATION (8 * DISK_APPEND_SIZE)

/* A stream reserves no more than one such share of the room that is left. */
#define ROOM_SHARES 16

MemoryGate zeros;

Status data_start(void)
{
    return memory_gate_create(&zeros, ZEROS_SIZE, RIGHT_READ | RIGHT_EXECUTE);
}

static Region region_of(const Node *node, DiskRange range)
{
    return (Region){ &node->place.volume->memory, range.address, range.size };
}

Status data_size(const OpenFile *file, uint64_t *size)
{
    Place place = node_of(file)->place;
    DiskInode inode;

    TRY(disk_stat(place.volume->disk, place.inode, &inode));
    *size = inode.size;
    return ERR_NONE;
}

/* It is brief because a writer may fill the hole at any time. */
static void offer_zeros(uint64_t size, Offer *offer)
{
    offer->piece = (Region){ &zeros, 0, min_u64(size, ZEROS_SIZE) };
    offer->whole = (Region){ &zeros, 0, ZEROS_SIZE };
    offer->is_brief = true;
}

static Status offer_input(const OpenFile *file, Offer *offer)
{
    const Node *node = node_of(file);
    DiskRange range;
    uint64_t size;

    TRY(data_size(file, &size));
    if (offer->position >= size) {
        return ERR_NONE;
    }
    TRY(disk_map(node->place.volume->disk, node->place.inode, offer->position,
                 &range));
    if (range.address == DISK_HOLE) {
        offer_zeros(range.size, offer);
    } else {
        offer->piece = region_of(node, range);
    }
    offer->has_more = offer->position + offer->piece.size < size;
    return ERR_NONE;
}

/*
 * A client that names no size, like an accelerator, commits only whole windows,
 * so their size is how long it does without us (thesis 9.1). It cannot write a
 * lost one again, and so must not take the room that others are about to need.
 */
static uint64_t stream_reservation_size(const Node *node, uint64_t position)
{
    uint64_t blocks = disk_unreserved_blocks(node->place.volume->disk);
    uint64_t share = max_u64(blocks / ROOM_SHARES, 1) * DISK_BLOCK_SIZE;

    if (position >= DISK_APPEND_SIZE && share >= LONG_STREAM_RESERVATION) {
        return LONG_STREAM_RESERVATION;
    }
    return min_u64(share, DISK_APPEND_SIZE);
}

/*
 * What is left of a reservation has to be cleared. So a short streak of writes
 * takes little more than it needs, and reservations grow with the streak. Each
 * costs a request and an activation.
 */
static uint64_t reservation_size(const Node *node, uint64_t position,
                                 uint64_t wanted)
{
    if (wanted == 0) {
        return stream_reservation_size(node, position);
    }
    uint64_t usual = max_u64(position - node->streak, MIN_RESERVATION);

    return max_u64(wanted, min_u64(usual, MAX_RESERVATION));
}

static Status offer_reservation(Node *node, uint64_t wanted, Offer *offer)
{
    const DiskReservation *reservation = &node->reservation;
    bool leaps =
        reservation->inode == 0 || reservation->offset != offer->position;

    if (node->appender) {
        handle_take_back(node->appender, NULL);
    }
    if (leaps) {
        node->streak = offer->position;
    }
    if (leaps || reservation->range.size == 0) {
        TRY(node_reserve(node, offer->position,
                         reservation_size(node, offer->position, wanted)));
    }
    offer->piece = region_of(node, reservation->range);
    offer->claim = &node->appender;
    return ERR_NONE;
}

/*
 * Another writer could come between the two windows of an append, and tear it.
 * One that does not say how much it wants, like an accelerator, could not write
 * it again either.
 */
static bool may_keep_reservation(const OpenFile *file, uint64_t wanted,
                                 const Offer *offer)
{
    return file->holders == 1 && node_of(file)->writers == 1 &&
           ((wanted > 0 && offer->piece.size >= wanted) ||
            !(file->flags & OPEN_APPEND));
}

static Status offer_output(const OpenFile *file, uint64_t wanted, Offer *offer)
{
    Node *node = node_of(file);
    DiskRange range;

    if (file->flags & OPEN_APPEND) {
        TRY(data_size(file, &offer->position));
    }
    TRY(disk_map(node->place.volume->disk, node->place.inode, offer->position,
                 &range));
    if (range.size == 0 || range.address == DISK_HOLE) {
        TRY(offer_reservation(node, wanted, offer));
        offer->is_brief = !may_keep_reservation(file, wanted, offer);
        return ERR_NONE;
    }
    offer->piece = region_of(node, range);
    return ERR_NONE;
}

Status data_offer(Handle *handle, Direction direction, uint64_t wanted,
                  Offer *offer)
{
    if (node_of(handle->file)->is_directory) {
        return ERR_IS_DIRECTORY;
    }
    return direction == DIRECTION_IN
               ? offer_input(handle->file, offer)
               : offer_output(handle->file, wanted, offer);
}

Status data_commit(Handle *handle, uint64_t used)
{
    Node *node = node_of(handle->file);
    Volume *volume = node->place.volume;

    if (handle->window.direction == DIRECTION_IN) {
        return ERR_NONE;
    }
    if (node->appender != handle) {
        return data_touch(node);
    }
    leases_before_commit(node);
    volume->is_changed = true;
    return disk_commit(volume->disk, &node->reservation, used);
}

Status data_touch(const Node *node)
{
    Volume *volume = node->place.volume;

    volume->is_changed = true;
    return disk_set(volume->disk, node->place.inode, DISK_SET_MODIFIED,
                    &(DiskInode){ .modified = (int64_t)clock_wall() });
}

/* It waits for nobody, or else a reader could hold up the file's writers. */
Status data_truncate(Node *node, uint64_t size)
{
    Volume *volume = node->place.volume;

    resource_take_back(&node->resource, NULL);
    node_release(node);
    leases_before_truncate(node);
    volume->is_changed = true;
    return disk_truncate(volume->disk, node->place.inode, size);
}

/* Gives blocks to some of what follows `position`, unless it has them. */
static Status allocate_piece(Node *node, uint64_t position, uint64_t wanted,
                             uint64_t *size)
{
    Volume *volume = node->place.volume;
    DiskRange range;

    TRY(disk_map(volume->disk, node->place.inode, position, &range));
    if (range.size > 0 && range.address != DISK_HOLE) {
        *size = range.size;
        return ERR_NONE;
    }
    TRY(node_reserve(node, position, wanted));
    *size = min_u64(wanted, node->reservation.range.size);
    leases_before_commit(node);
    volume->is_changed = true;

    Status status = disk_commit(volume->disk, &node->reservation, *size);
    node_release(node);
    return status;
}

/* What cannot fit by any means is refused before it fills the volume. */
Status perform_allocate(FileCall *call)
{
    Node *node = node_of(call->file);
    Disk *disk = node->place.volume->disk;
    uint64_t start = call->request->offset;
    uint64_t size = call->request->size;
    DiskInode inode;

    if (!open_file_allows(call->file, DIRECTION_OUT)) {
        return ERR_BAD_FILE;
    }
    if (!range_fits(start, size, DISK_MAX_FILE_SIZE)) {
        return ERR_FILE_TOO_LARGE;
    }
    TRY(disk_stat(disk, node->place.inode, &inode));
    if (size / DISK_BLOCK_SIZE > inode.blocks + disk_usage(disk).free_blocks) {
        return ERR_NO_SPACE;
    }
    for (uint64_t done = 0, piece; done < size; done += piece) {
        TRY(allocate_piece(node, start + done, size - done, &piece));
    }
    return ERR_NONE;
}
