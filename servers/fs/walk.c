/*
 * Walking paths, without ever leaving the session's root (thesis 4.7.1)
 *
 * A walk starts within the root, and goes up only by "..", which stops there.
 * The start is checked each time: a session can be handed any directory, and
 * another session can move one out from under it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>
#include <string.h>

#include "servers/fs/fs.h"

#define MAX_SYMLINKS 40

/*
 * What is left of the path ends where this buffer does, and a link's target is
 * put in front of it. A walk that outgrows it goes on in `spill`, from malloc.
 */
static char pending[2 * FILE_PATH_SIZE];
static char *spill;

static const Place top = { &root_volume, DISK_ROOT };

/*
 * Where a client's last walk had got before its last name, if it met no link.
 * Programs go through a directory's files by paths that differ only in that
 * name. It holds for any client, so they can share one.
 */
typedef struct Trodden {
    Place root;
    Place start;
    uint64_t generation; /* of the volumes */
    size_t length;       /* of the text, which ends in a slash */
    char text[256];
    Place directory;
} Trodden;

static Trodden *trodden_of(const FileClient *client)
{
    static Trodden all[64];

    /* The clients lie in an array. */
    return &all[(uintptr_t)client / sizeof(*client) % LENGTH_OF(all)];
}

static Place session_root(const FileClient *client)
{
    return node_of(client->root)->place;
}

static bool is_graft(Place place)
{
    return place_equals(place, (Place){ &home_volume, DISK_ROOT });
}

static Status place_ascend(Place *place)
{
    DiskInode inode;

    if (is_graft(*place)) {
        *place = top;
        return ERR_NONE;
    }
    TRY(disk_stat(place->volume->disk, place->inode, &inode));
    place->inode = inode.parent;
    return ERR_NONE;
}

Status walk_check_start(const FileClient *client, const OpenFile *file)
{
    Place place = node_of(file)->place;

    if (!node_of(file)->is_directory) {
        return ERR_NOT_DIRECTORY;
    }
    if (!client->root) {
        return ERR_DENIED;
    }
    if (place_equals(session_root(client), top)) {
        return ERR_NONE;
    }
    while (!place_equals(place, session_root(client))) {
        if (place_equals(place, top)) {
            return ERR_DENIED;
        }
        TRY(place_ascend(&place));
    }
    return ERR_NONE;
}

static char *skip_slashes(char *path)
{
    while (*path == '/') {
        path++;
    }
    return path;
}

/* Takes the next name off the path. */
static Status walk_take_name(Walk *walk, char **rest)
{
    const char *text = *rest;
    size_t length = 0;

    for (; text[length] != '\0' && text[length] != '/'; length++) {
        if (length == DISK_MAX_NAME) {
            return ERR_NAME_TOO_LONG;
        }
        walk->name[length] = text[length];
    }
    walk->name[length] = '\0';
    walk->length = length;
    *rest += length;
    walk->ends_in_slash = **rest == '/';
    return ERR_NONE;
}

static Status walk_find_place(Walk *walk, Place root)
{
    Place *place = &walk->target;

    *place = walk->directory;
    if (walk->length == 0 || strcmp(walk->name, ".") == 0) {
        return ERR_NONE;
    }
    if (strcmp(walk->name, "..") == 0) {
        return place_equals(*place, root) ? ERR_NONE : place_ascend(place);
    }
    TRY(disk_lookup(place->volume->disk,
                    (DiskName){ place->inode, walk->name, walk->length },
                    &place->inode));
    if (place_equals(*place, (Place){ &root_volume, home_volume.covered })) {
        *place = (Place){ &home_volume, DISK_ROOT };
    }
    return ERR_NONE;
}

static Status walk_look_up(Walk *walk, Place root)
{
    Status status = walk_find_place(walk, root);

    walk->exists = status == ERR_NONE;
    if (!walk->exists) {
        return status == ERR_NOT_FOUND ? ERR_NONE : status;
    }
    return disk_stat(walk->target.volume->disk, walk->target.inode,
                     &walk->inode);
}

static bool walk_must_follow(const Walk *walk, WalkEnd end, bool is_last)
{
    if (!walk->exists || inode_type(&walk->inode) != DISK_TYPE_SYMLINK) {
        return false;
    }
    return !is_last || end == WALK_FOLLOW ||
           (end == WALK_NO_FOLLOW && walk->ends_in_slash);
}

/* Moves the rest of the path to where every further link has room. */
static Status walk_spill(const Walk *walk, char **rest)
{
    size_t room = (size_t)(MAX_SYMLINKS + 1 - walk->links) * DISK_MAX_TARGET;
    size_t size = pending + sizeof(pending) - *rest;

    spill = malloc(room + size);
    if (!spill) {
        return ERR_NO_MEMORY;
    }
    *rest = memcpy(spill + room, *rest, size);
    return ERR_NONE;
}

static Status walk_follow(Walk *walk, char **rest)
{
    char target[DISK_MAX_TARGET + 1];
    size_t length;

    if (++walk->links > MAX_SYMLINKS) {
        return ERR_LINK_LOOP;
    }
    TRY(disk_readlink(walk->target.volume->disk, walk->target.inode, target,
                      &length));
    if (!spill && length > (size_t)(*rest - pending)) {
        TRY(walk_spill(walk, rest));
    }
    *rest -= length;
    memcpy(*rest, target, length);
    return ERR_NONE;
}

static Status walk_descend(Walk *walk)
{
    if (!walk->exists) {
        return ERR_NOT_FOUND;
    }
    if (!inode_is_directory(&walk->inode)) {
        return ERR_NOT_DIRECTORY;
    }
    walk->directory = walk->target;
    return ERR_NONE;
}

static uint64_t volumes_generation(void)
{
    return disk_generation(root_volume.disk) +
           (home_volume.disk ? disk_generation(home_volume.disk) : 0);
}

/* Returns how much of the path it has covered. */
static size_t walk_skip_trodden(Walk *walk, const Trodden *trodden, Place root,
                                const char *path, size_t length)
{
    if (trodden->length == 0 || trodden->length >= length ||
        path[trodden->length] == '/' ||
        trodden->generation != volumes_generation() ||
        !place_equals(trodden->root, root) ||
        !place_equals(trodden->start, walk->directory) ||
        memcmp(trodden->text, path, trodden->length) != 0) {
        return 0;
    }
    walk->directory = trodden->directory;
    return trodden->length;
}

/* The walk has ended at the last name of `path`. */
static void walk_note_trodden(const Walk *walk, Trodden *trodden, Place root,
                              Place start, const char *path, size_t length)
{
    size_t before = length - walk->length;

    if (walk->links > 0 || walk->ends_in_slash || walk->length == 0 ||
        before == 0 || before > sizeof(trodden->text)) {
        return;
    }
    trodden->root = root;
    trodden->start = start;
    trodden->generation = volumes_generation();
    trodden->length = before;
    memcpy(trodden->text, path, before);
    trodden->directory = walk->directory;
}

static Status walk_names(Walk *walk, Place root, char *rest, WalkEnd end)
{
    for (;;) {
        if (*rest == '/') {
            walk->directory = root;
            rest = skip_slashes(rest);
        }
        TRY(walk_take_name(walk, &rest));
        TRY(walk_look_up(walk, root));

        char *next = skip_slashes(rest);
        if (walk_must_follow(walk, end, *next == '\0')) {
            TRY(walk_follow(walk, &rest));
        } else if (*next == '\0') {
            return ERR_NONE;
        } else {
            TRY(walk_descend(walk));
            rest = next;
        }
    }
}

/* Whether all its names are "." and ".." */
static bool has_only_dots(const char *path)
{
    return path[strspn(path, "./")] == '\0' && !strstr(path, "...");
}

Status walk_path(const FileClient *client, const OpenFile *start,
                 const char *path, WalkEnd end, Walk *walk)
{
    size_t length = strlen(path);

    if (length == 0) {
        return ERR_NOT_FOUND;
    }
    if (client->has_no_names && !has_only_dots(path)) {
        return ERR_DENIED;
    }
    TRY(walk_check_start(client, start));
    walk->directory = node_of(start)->place;
    walk->links = 0;

    Place root = session_root(client);
    Trodden *trodden = trodden_of(client);
    size_t skipped = walk_skip_trodden(walk, trodden, root, path, length);
    size_t size = length - skipped + 1;
    char *rest = pending + sizeof(pending) - size;

    memcpy(rest, path + skipped, size);

    Status status = walk_names(walk, root, rest, end);
    if (spill) {
        free(spill);
        spill = NULL;
    }
    TRY(status);
    if (skipped + walk->length != length) {
        walk_note_trodden(walk, trodden, root, node_of(start)->place, path,
                          length);
    }
    return ERR_NONE;
}

/* Moves up from a directory, and finds the entry that leads back to it. */
static Status place_leave(Place *place, DiskListing *entry)
{
    Place named = is_graft(*place)
                      ? (Place){ &root_volume, home_volume.covered }
                      : *place;

    TRY(place_ascend(place));
    return disk_find_entry(named.volume->disk, named.inode, entry);
}

Status walk_back(const FileClient *client, const OpenFile *directory,
                 char buffer[FILE_PATH_SIZE], const char **path)
{
    Place place = node_of(directory)->place;
    char *start = buffer + FILE_PATH_SIZE - 1;
    DiskListing entry;

    TRY(walk_check_start(client, directory));
    *start = '\0';
    while (!place_equals(place, session_root(client))) {
        TRY(place_leave(&place, &entry));
        if (entry.length >= (size_t)(start - buffer)) {
            return ERR_NAME_TOO_LONG;
        }
        start -= entry.length;
        memcpy(start, entry.name, entry.length);
        *--start = '/';
    }
    *path = *start ? start : "/";
    return ERR_NONE;
}

/* Paths in requests */

Status call_path(const FileCall *call, size_t offset, const char **path)
{
    size_t room = offset < call->data_size ? call->data_size - offset : 0;
    size_t length = strnlen(call->data + offset, room);

    if (length >= FILE_PATH_SIZE) {
        return ERR_NAME_TOO_LONG;
    }
    if (length == room) {
        return ERR_MALFORMED;
    }
    *path = call->data + offset;
    return ERR_NONE;
}

Status call_find(const FileCall *call, WalkEnd end, size_t offset, Walk *walk)
{
    const char *path;

    TRY(call_path(call, offset, &path));
    TRY(walk_path(call->client, call->file, path, end, walk));
    if (!walk->exists) {
        return ERR_NOT_FOUND;
    }
    if (walk->ends_in_slash && !inode_is_directory(&walk->inode)) {
        return ERR_NOT_DIRECTORY;
    }
    return ERR_NONE;
}
