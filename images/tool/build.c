/*
 * Building an image entry by entry
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "images/tool/add.h"
#include "images/tool/commands.h"
#include "images/tool/text.h"
#include "images/tool/walk.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Reads a number that the character `end` follows, and moves past both. */
static uint32_t take_number(const char **text, int base, char end,
                            uint32_t limit, const char *path)
{
    char *after;
    unsigned long value = strtoul(*text, &after, base);

    if (!isdigit((unsigned char)**text) || *after != end || value > limit) {
        fail(path, "malformed mode or device number");
    }
    *text = after + 1;
    return value;
}

static void build_directory(const Image *image, const char *path,
                            const char *mode)
{
    DiskInode values = {
        .mode = take_number(&mode, 8, '\0', DISK_PERMISSION_MASK, path),
    };
    uint64_t number;

    require(walk_make(image, path, &number), path);
    require(disk_set(image->disk, number, DISK_SET_MODE, &values), path);
}

void build_entry(const Image *image, const char *kind, const char *path,
                 const char *argument)
{
    uint64_t number;
    DiskName name;

    if (strcmp(kind, "directory") == 0) {
        build_directory(image, path, argument);
        return;
    }
    require(walk_make_parents(image, path, &name), path);
    make_way(image, name, path);
    if (strcmp(kind, "file") == 0) {
        add_contents(image, argument, path, name);
    } else if (strcmp(kind, "symlink") == 0) {
        require(disk_symlink(image->disk, name, argument, strlen(argument),
                             &number),
                path);
    } else if (strcmp(kind, "device") == 0) {
        uint32_t major = take_number(&argument, 10, ':', UINT8_MAX, path);
        uint32_t minor = take_number(&argument, 10, '\0', UINT8_MAX, path);

        require(disk_create(image->disk, name, DISK_TYPE_DEVICE | 0666,
                            DISK_DEVICE(major, minor), &number),
                path);
    } else {
        fail(kind, "an entry is a file, symlink, directory or device");
    }
}
