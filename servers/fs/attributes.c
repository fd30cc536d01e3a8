/*
 * The operations that read what an inode holds, or change its attributes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "servers/fs/fs.h"

#define ALL_CHANGES                                               \
    (CHANGE_MODE | CHANGE_USER | CHANGE_GROUP | CHANGE_ACCESSED | \
     CHANGE_MODIFIED)

_Static_assert(CHANGE_MODE == DISK_SET_MODE && CHANGE_USER == DISK_SET_USER &&
                   CHANGE_GROUP == DISK_SET_GROUP &&
                   CHANGE_ACCESSED == DISK_SET_ACCESSED &&
                   CHANGE_MODIFIED == DISK_SET_MODIFIED,
               "the fields of a FileChange are passed on as they are");

/* What the path at `offset` names or, if the data ends there, the handle */
static Status find_subject(const FileCall *call, size_t offset, Walk *walk)
{
    bool follows = !(call->request->flags & REQUEST_NO_FOLLOW);

    if (call->data_size > offset) {
        return call_find(call, follows ? WALK_FOLLOW : WALK_NO_FOLLOW, offset,
                         walk);
    }
    walk->target = node_of(call->file)->place;
    return disk_stat(walk->target.volume->disk, walk->target.inode,
                     &walk->inode);
}

void call_describe(FileCall *call, Place place, const DiskInode *inode)
{
    const DiskInode blank = { .mode = inode->mode, .links = 1 };
    bool is_device = inode_type(inode) == DISK_TYPE_DEVICE;

    if (call->client->has_no_names) {
        inode = &blank;
    }
    *(FileInfo *)call_result(call, sizeof(FileInfo)) = (FileInfo){
        .inode = place.inode,
        .volume = place.volume->number,
        .device = is_device ? inode->device : 0,
        .mode = inode->mode,
        .links = inode->links,
        .user = inode->user,
        .group = inode->group,
        .size = inode->size,
        .allocated = inode->blocks * DISK_BLOCK_SIZE,
        .accessed = inode->accessed,
        .modified = inode->modified,
        .changed = inode->changed,
    };
}

Status perform_stat(FileCall *call)
{
    Walk walk;

    TRY(find_subject(call, 0, &walk));
    call_describe(call, walk.target, &walk.inode);
    return ERR_NONE;
}

Status perform_space(FileCall *call)
{
    Walk walk;

    TRY(find_subject(call, 0, &walk));

    DiskUsage usage = disk_usage(walk.target.volume->disk);
    *(FileSpace *)call_result(call, sizeof(FileSpace)) = (FileSpace){
        .block_size = DISK_BLOCK_SIZE,
        .blocks = usage.blocks,
        .free_blocks = usage.free_blocks,
        .inodes = usage.inodes,
        .volume = walk.target.volume->number,
        .read_only = call->client->is_read_only,
    };
    return ERR_NONE;
}

Status perform_readlink(FileCall *call)
{
    size_t length;
    Walk walk;

    TRY(call_find(call, WALK_NO_FOLLOW, 0, &walk));
    TRY(disk_readlink(walk.target.volume->disk, walk.target.inode,
                      call_result(call, DISK_MAX_TARGET + 1), &length));
    call->result_size = length;
    return ERR_NONE;
}

Status perform_path(FileCall *call)
{
    char buffer[FILE_PATH_SIZE];
    const char *path;

    TRY(walk_back(call->client, call->file, buffer, &path));

    size_t size = strlen(path) + 1;
    memcpy(call_result(call, size), path, size);
    return ERR_NONE;
}

/* Returns the bytes that it took, or 0 if it does not fit. */
static size_t pack_entry(const DiskListing *listing, char *buffer, size_t room)
{
    size_t size = align_up(offsetof(FileEntry, name) + listing->length + 1, 8);
    FileEntry *entry = (FileEntry *)buffer;

    if (size > room) {
        return 0;
    }
    memset(entry, 0, size);
    entry->inode = listing->inode;
    entry->next = listing->next;
    entry->size = size;
    entry->type = listing->type >> DISK_TYPE_SHIFT;
    memcpy(entry->name, listing->name, listing->length);
    return size;
}

Status perform_list(FileCall *call)
{
    const Node *node = node_of(call->file);
    size_t room = min_u64(call->request->size, FILE_MAX_DATA);
    char *buffer = call_result(call, 0);
    DiskListing listing;

    /* The root's offset is shared by sessions that know nothing of it. */
    if (!call->handle) {
        return ERR_BAD_FILE;
    }
    if (!node->is_directory) {
        return ERR_NOT_DIRECTORY;
    }
    if (call->client->has_no_names) {
        return ERR_DENIED;
    }
    for (;;) {
        Status status = disk_list(node->place.volume->disk, node->place.inode,
                                  call->file->offset, &listing);
        if (status != ERR_NONE) {
            return status == ERR_END_OF_LIST ? ERR_NONE : status;
        }
        size_t size = pack_entry(&listing, buffer + call->result_size,
                                 room - call->result_size);
        if (size == 0) {
            return call->result_size > 0 ? ERR_NONE : ERR_BAD_ARGUMENT;
        }
        call->result_size += size;
        call->file->offset = listing.next;
    }
}

static int64_t time_or_now(int64_t time)
{
    return time == CHANGE_TIME_NOW ? (int64_t)clock_wall() : time;
}

Status perform_change(FileCall *call)
{
    const FileChange *change = (const FileChange *)call->data;
    Walk walk;

    if (call->data_size < sizeof(*change) || (change->fields & ~ALL_CHANGES)) {
        return ERR_MALFORMED;
    }
    TRY(find_subject(call, sizeof(*change), &walk));
    if (call->client->is_read_only) {
        return ERR_READ_ONLY;
    }
    const DiskInode values = { .mode = change->mode & DISK_PERMISSION_MASK,
                               .user = change->user,
                               .group = change->group,
                               .accessed = time_or_now(change->accessed),
                               .modified = time_or_now(change->modified) };
    walk.target.volume->is_changed = true;
    return disk_set(walk.target.volume->disk, walk.target.inode, change->fields,
                    &values);
}

Status perform_truncate(FileCall *call)
{
    if (!open_file_allows(call->file, DIRECTION_OUT) ||
        call->request->offset < 0) {
        return ERR_BAD_ARGUMENT;
    }
    return data_truncate(node_of(call->file), call->request->offset);
}
