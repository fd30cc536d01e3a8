/*
 * Listing an image: mode, size, time of modification in UTC, and path
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "images/tool/commands.h"
#include "images/tool/text.h"
#include "images/tool/walk.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void print_mode(uint32_t mode)
{
    char text[] = "?rwxrwxrwx";

    text[0] = " pc d   - l s   "[mode >> DISK_TYPE_SHIFT];
    for (unsigned bit = 0; bit < 9; bit++) {
        if (!(mode >> bit & 1)) {
            text[9 - bit] = '-';
        }
    }
    printf("%s", text);
}

static void print_line(const Image *image, uint64_t number, const char *path)
{
    DiskInode inode = walk_stat(image, number);
    time_t seconds = time_to_host(inode.modified).tv_sec;
    char date[sizeof("1970-01-01 00:00")];
    char target[DISK_MAX_TARGET + 1];
    size_t length;

    strftime(date, sizeof(date), "%F %R", gmtime(&seconds));
    print_mode(inode.mode);
    printf(" %10" PRIu64 " %s ", inode.size, date);
    print_name(stdout, path);
    if (disk_readlink(image->disk, number, target, &length) == ERR_NONE) {
        printf(" -> ");
        print_name(stdout, target);
    }
    printf("\n");
}

/* NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds the depth. */
static bool list_children(const Image *image, uint64_t directory,
                          const char *path)
{
    if (strlen(path) >= PATH_MAX) {
        complain(path, status_text(ERR_NAME_TOO_LONG));
        return false;
    }

    size_t count;
    DiskListing *entries = walk_entries(image, directory, &count);
    bool listed = true;

    for (size_t index = 0; index < count; index++) {
        char *child = path_join(path, entries[index].name);

        print_line(image, entries[index].inode, child);
        if (entries[index].type == DISK_TYPE_DIRECTORY) {
            listed &= list_children(image, entries[index].inode, child);
        }
        free(child);
    }
    free(entries);
    return listed;
}

bool list_path(const Image *image, const char *path)
{
    uint64_t number;
    Status status = walk_find(image, path, &number);

    if (status != ERR_NONE) {
        complain(path, status_text(status));
        return false;
    }
    if (S_ISDIR(walk_stat(image, number).mode)) {
        return list_children(image, number, path);
    }
    print_line(image, number, path);
    return true;
}
