/*
 * Paths within an image
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "images/tool/walk.h"

#include "images/tool/text.h"
#include "servers/fs/disk/format.h"

#include <stdlib.h>
#include <string.h>

#define MAX_SYMLINKS 40

typedef struct Walk {
    const Image *image;
    bool make;
    char *path; /* rewritten at each symbolic link */
    const char *rest;
    uint64_t at;
    unsigned symlinks;
} Walk;

DiskInode walk_stat(const Image *image, uint64_t number)
{
    DiskInode inode;

    require(disk_stat(image->disk, number, &inode), image->mount_point);
    return inode;
}

/* Takes the next name off a path; an empty one at its end. */
static DiskName take_name(const char **path, uint64_t directory)
{
    const char *text = *path + strspn(*path, "/");
    size_t length = strcspn(text, "/");

    *path = text + length;
    return (DiskName){ directory, text, length };
}

static bool names_equal(DiskName a, DiskName b)
{
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static Status walk_restart(Walk *walk, char *path)
{
    const char *mount_point = walk->image->mount_point;

    free(walk->path);
    walk->path = path;
    walk->rest = path;
    if (*path != '/') {
        return ERR_NONE;
    }
    walk->at = DISK_ROOT;
    for (DiskName name = take_name(&mount_point, 0); name.length > 0;
         name = take_name(&mount_point, 0)) {
        if (!names_equal(name, take_name(&walk->rest, 0))) {
            return ERR_CROSS_DEVICE;
        }
    }
    return ERR_NONE;
}

static bool walk_leaves_volume(const Walk *walk, DiskName name)
{
    const char *mount_point = walk->image->mount_point;

    return walk->at == DISK_ROOT &&
           names_equal(name, (DiskName){ 0, "..", 2 }) &&
           take_name(&mount_point, 0).length > 0;
}

static Status walk_step(Walk *walk, DiskName name)
{
    Disk *disk = walk->image->disk;
    char target[DISK_MAX_TARGET + 1];
    size_t length;
    uint64_t number;
    Status status = disk_lookup(disk, name, &number);

    if (walk_leaves_volume(walk, name)) {
        return ERR_CROSS_DEVICE;
    }
    if (status == ERR_NOT_FOUND && walk->make) {
        status =
            disk_create(disk, name, DISK_TYPE_DIRECTORY | 0755, 0, &number);
    }
    TRY(status);
    if (disk_readlink(disk, number, target, &length) != ERR_NONE) {
        walk->at = number;
        return ERR_NONE;
    }
    if (++walk->symlinks > MAX_SYMLINKS) {
        return ERR_LINK_LOOP;
    }
    return walk_restart(walk, text_format("%s%s", target, walk->rest));
}

/* Takes over `path`, which is from malloc. */
static Status walk_path(const Image *image, char *path, bool make,
                        uint64_t *number)
{
    Walk walk = { .image = image, .make = make, .at = DISK_ROOT };
    Status status = walk_restart(&walk, path);

    while (status == ERR_NONE) {
        DiskName name = take_name(&walk.rest, walk.at);

        if (name.length == 0) {
            break;
        }
        status = walk_step(&walk, name);
    }
    free(walk.path);
    *number = walk.at;
    return status;
}

Status walk_find(const Image *image, const char *path, uint64_t *number)
{
    return walk_path(image, text_format("%s", path), false, number);
}

Status walk_make(const Image *image, const char *path, uint64_t *number)
{
    return walk_path(image, path_join(path, "."), true, number);
}

Status walk_make_parents(const Image *image, const char *path, DiskName *name)
{
    const char *last = path_last(path);

    *name = (DiskName){ .text = last, .length = strlen(last) };
    return walk_path(image, text_format("%.*s", (int)(last - path), path), true,
                     &name->directory);
}

bool walk_is_directory(const Image *image, const char *path)
{
    uint64_t number;

    return walk_path(image, path_join(path, "."), false, &number) == ERR_NONE;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const DiskListing *)a)->name,
                  ((const DiskListing *)b)->name);
}

DiskListing *walk_entries(const Image *image, uint64_t directory, size_t *count)
{
    DiskListing *entries =
        calloc(walk_stat(image, directory).size + 1, sizeof(*entries));
    DiskListing entry = { .next = 0 };

    if (!entries) {
        fail_with_errno(image->mount_point);
    }
    *count = 0;
    while (disk_list(image->disk, directory, entry.next, &entry) == ERR_NONE) {
        if (!format_is_dot_or_dot_dot(entry.name, entry.length)) {
            entries[(*count)++] = entry;
        }
    }
    qsort(entries, *count, sizeof(*entries), compare_names);
    return entries;
}
