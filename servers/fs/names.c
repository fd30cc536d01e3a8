/*
 * The operations that make, open, move and remove names (thesis 4.4.4)
 *
 * Where several errors apply, the one that Linux gives comes first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "servers/fs/fs.h"

static Disk *disk_of(const Walk *walk)
{
    return walk->directory.volume->disk;
}

static DiskName name_of(const Walk *walk)
{
    return (DiskName){ walk->directory.inode, walk->name, walk->length };
}

static bool is_directory(const Walk *walk)
{
    return inode_is_directory(&walk->inode);
}

/* Whether the last name is an entry of its own, which could be removed */
static bool is_entry(const Walk *walk)
{
    return walk->length > 0 && strcmp(walk->name, ".") != 0 &&
           strcmp(walk->name, "..") != 0 &&
           (!walk->exists || walk->target.volume == walk->directory.volume);
}

static Status begin_change(const FileCall *call, const Walk *walk)
{
    if (call->client->is_read_only) {
        return ERR_READ_ONLY;
    }
    walk->directory.volume->is_changed = true;
    return ERR_NONE;
}

static void bury(const Walk *walk, uint64_t orphan)
{
    if (orphan != 0) {
        node_orphan((Place){ walk->directory.volume, orphan });
    }
}

static Status walk_first(const FileCall *call, WalkEnd end, Walk *walk)
{
    const char *path;

    TRY(call_path(call, 0, &path));
    return walk_path(call->client, call->file, path, end, walk);
}

/* The first path has been checked. */
static Status second_path(const FileCall *call, const char **path)
{
    return call_path(call, strlen(call->data) + 1, path);
}

static Status walk_second(const FileCall *call, Walk *walk)
{
    const OpenFile *start = call->client->root;
    const char *path;

    if (call->request->other != FILE_ROOT) {
        const Handle *handle = handle_find(call->client, call->request->other);

        if (!handle) {
            return ERR_BAD_FILE;
        }
        start = handle->file;
    }
    TRY(second_path(call, &path));
    return walk_path(call->client, start, path, WALK_NAME, walk);
}

/* For a new name that will not be a directory's */
static Status check_new_name(const Walk *walk)
{
    if (walk->exists) {
        return ERR_EXISTS;
    }
    return walk->ends_in_slash ? ERR_NOT_FOUND : ERR_NONE;
}

/* Opening */

static Status open_create(const FileCall *call, Walk *walk)
{
    uint32_t mode = call->request->other & DISK_PERMISSION_MASK;

    if (!(call->request->argument & OPEN_CREATE)) {
        return ERR_NOT_FOUND;
    }
    if (walk->ends_in_slash) {
        return ERR_IS_DIRECTORY;
    }
    TRY(handle_make_room(call->client));
    TRY(begin_change(call, walk));
    walk->target.volume = walk->directory.volume;
    TRY(disk_create(disk_of(walk), name_of(walk), DISK_TYPE_FILE | mode, 0,
                    &walk->target.inode));
    return disk_stat(disk_of(walk), walk->target.inode, &walk->inode);
}

static Status open_check_existing(const FileCall *call, const Walk *walk)
{
    unsigned flags = call->request->argument;
    bool changes = flags & (OPEN_ACCESS_MASK | OPEN_TRUNCATE);

    if ((flags & OPEN_CREATE) && (flags & OPEN_EXCLUSIVE)) {
        return ERR_EXISTS;
    }
    if (is_directory(walk)) {
        return changes || (flags & OPEN_CREATE) ? ERR_IS_DIRECTORY : ERR_NONE;
    }
    if (walk->ends_in_slash || (flags & OPEN_DIRECTORY)) {
        return ERR_NOT_DIRECTORY;
    }
    switch (inode_type(&walk->inode)) {
    case DISK_TYPE_FILE:
        return changes && call->client->is_read_only ? ERR_READ_ONLY : ERR_NONE;
    case DISK_TYPE_DEVICE:
        return ERR_NONE;
    case DISK_TYPE_SYMLINK:
        return ERR_LINK_LOOP;
    default:
        return ERR_NOT_SUPPORTED;
    }
}

static Status open_handle(FileCall *call, const Walk *walk)
{
    unsigned flags = call->request->argument;
    Status status = ERR_NONE;
    OpenFile *file;
    uint32_t number;

    TRY(node_open(walk->target, is_directory(walk), flags, &file));
    TRY(handle_create(call->client, file, &number));
    if (walk->exists && (flags & OPEN_TRUNCATE)) {
        status = data_truncate(node_of(file), 0);
    }
    if (status != ERR_NONE) {
        handle_close(call->client, number, true);
        return status;
    }
    call->reply.value = number;
    return ERR_NONE;
}

Status perform_open(FileCall *call)
{
    unsigned flags = call->request->argument;
    WalkEnd end = flags & OPEN_NO_FOLLOW ? WALK_NO_FOLLOW : WALK_FOLLOW;
    Walk walk;

    if ((flags & OPEN_ACCESS_MASK) > OPEN_READ_WRITE ||
        ((flags & OPEN_CREATE) && (flags & OPEN_DIRECTORY))) {
        return ERR_BAD_ARGUMENT;
    }
    if ((flags & OPEN_CREATE) && (flags & OPEN_EXCLUSIVE)) {
        end = WALK_NAME;
    }
    TRY(walk_first(call, end, &walk));
    TRY(walk.exists ? open_check_existing(call, &walk)
                    : open_create(call, &walk));
    if (inode_type(&walk.inode) != DISK_TYPE_DEVICE) {
        TRY(open_handle(call, &walk));
    }
    call_describe(call, walk.target, &walk.inode);
    return ERR_NONE;
}

/* Making names */

Status perform_make_directory(FileCall *call)
{
    uint32_t mode = call->request->other & DISK_PERMISSION_MASK;
    uint64_t number;
    Walk walk;

    TRY(walk_first(call, WALK_NAME, &walk));
    if (walk.exists) {
        return ERR_EXISTS;
    }
    TRY(begin_change(call, &walk));
    return disk_create(disk_of(&walk), name_of(&walk),
                       DISK_TYPE_DIRECTORY | mode, 0, &number);
}

Status perform_make_pipe(FileCall *call)
{
    uint32_t mode = call->request->other & DISK_PERMISSION_MASK;
    uint64_t number;
    Walk walk;

    TRY(walk_first(call, WALK_NAME, &walk));
    TRY(check_new_name(&walk));
    TRY(begin_change(call, &walk));
    return disk_create(disk_of(&walk), name_of(&walk), DISK_TYPE_FIFO | mode, 0,
                       &number);
}

Status perform_symlink(FileCall *call)
{
    const char *target;
    uint64_t number;
    Walk walk;

    TRY(walk_first(call, WALK_NAME, &walk));
    TRY(second_path(call, &target));
    if (*target == '\0') {
        return ERR_NOT_FOUND;
    }
    TRY(check_new_name(&walk));
    TRY(begin_change(call, &walk));
    return disk_symlink(disk_of(&walk), name_of(&walk), target, strlen(target),
                        &number);
}

Status perform_link(FileCall *call)
{
    bool follows = !(call->request->flags & REQUEST_NO_FOLLOW);
    Walk from;
    Walk to;

    TRY(call_find(call, follows ? WALK_FOLLOW : WALK_NO_FOLLOW, 0, &from));
    TRY(walk_second(call, &to));
    TRY(check_new_name(&to));
    TRY(begin_change(call, &to));
    if (from.target.volume != to.directory.volume) {
        return ERR_CROSS_DEVICE;
    }
    return disk_link(disk_of(&to), name_of(&to), from.target.inode);
}

/* Removing and moving them */

Status perform_unlink(FileCall *call)
{
    uint64_t orphan;
    Walk walk;

    TRY(call_find(call, WALK_NAME, 0, &walk));
    TRY(begin_change(call, &walk));
    if (is_directory(&walk)) {
        return ERR_IS_DIRECTORY;
    }
    TRY(disk_unlink(disk_of(&walk), name_of(&walk), &orphan));
    bury(&walk, orphan);
    return ERR_NONE;
}

Status perform_remove_directory(FileCall *call)
{
    uint64_t orphan;
    Walk walk;

    TRY(call_find(call, WALK_NAME, 0, &walk));
    if (strcmp(walk.name, ".") == 0) {
        return ERR_BAD_ARGUMENT;
    }
    if (strcmp(walk.name, "..") == 0) {
        return ERR_NOT_EMPTY;
    }
    if (!is_entry(&walk)) {
        return ERR_IN_USE;
    }
    TRY(begin_change(call, &walk));
    TRY(disk_rmdir(disk_of(&walk), name_of(&walk), &orphan));
    bury(&walk, orphan);
    return ERR_NONE;
}

static Status rename_check(const FileCall *call, const Walk *from,
                           const Walk *to)
{
    if (from->directory.volume != to->directory.volume) {
        return ERR_CROSS_DEVICE;
    }
    if (!is_entry(from) || !is_entry(to)) {
        return ERR_IN_USE;
    }
    if (to->exists && (call->request->flags & REQUEST_NO_REPLACE)) {
        return ERR_EXISTS;
    }
    return to->ends_in_slash && !is_directory(from) ? ERR_NOT_DIRECTORY
                                                    : ERR_NONE;
}

Status perform_rename(FileCall *call)
{
    uint64_t orphan;
    Walk from;
    Walk to;

    TRY(call_find(call, WALK_NAME, 0, &from));
    TRY(walk_second(call, &to));
    TRY(rename_check(call, &from, &to));
    TRY(begin_change(call, &to));
    TRY(disk_rename(disk_of(&to), name_of(&from), name_of(&to), &orphan));
    bury(&to, orphan);
    return ERR_NONE;
}

/* Drafts, of which a writer that dies leaves nothing behind */

Status perform_create_draft(FileCall *call)
{
    uint32_t mode = call->request->other & DISK_PERMISSION_MASK;
    OpenFile *file;
    uint32_t number;
    Walk walk;

    TRY(call_find(call, WALK_FOLLOW, 0, &walk));
    if (!is_directory(&walk)) {
        return ERR_NOT_DIRECTORY;
    }
    walk.directory = walk.target;
    TRY(handle_make_room(call->client));
    TRY(begin_change(call, &walk));
    TRY(disk_create_orphan(disk_of(&walk), mode, &walk.target.inode));

    Status status = node_open(walk.target, false, OPEN_READ_WRITE, &file);

    node_orphan(walk.target);
    TRY(status);
    node_of(file)->is_draft = true;
    TRY(handle_create(call->client, file, &number));
    call->reply.value = number;
    return ERR_NONE;
}

Status perform_publish(FileCall *call)
{
    const Handle *draft = handle_find(call->client, call->request->other);
    uint64_t orphan;
    Walk to;

    if (!draft || !node_of(draft->file)->is_draft ||
        !open_file_allows(draft->file, DIRECTION_OUT)) {
        return ERR_BAD_FILE;
    }
    Node *node = node_of(draft->file);

    TRY(walk_first(call, WALK_NAME, &to));
    if (!is_entry(&to) || to.ends_in_slash) {
        return ERR_IS_DIRECTORY;
    }
    if (node->place.volume != to.directory.volume) {
        return ERR_CROSS_DEVICE;
    }
    TRY(begin_change(call, &to));
    TRY(disk_adopt(disk_of(&to), node->place.inode, name_of(&to), &orphan));
    node->is_draft = node->is_orphan = false;
    bury(&to, orphan);
    return ERR_NONE;
}
