/*
 * A disk file, mounted in memory
 *
 * Changes reach no file before image_save. Errors end the program, unless they
 * are returned.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TOOL_IMAGE_H
#define TOOL_IMAGE_H

#include "servers/fs/disk/disk.h"

#include <sys/stat.h>
#include <time.h>

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)

typedef struct Image {
    const char *mount_point; /* where the guest has the volume */
    bool timeless;           /* the clock stands at 0 */
    Disk *disk;
    uint8_t *memory;
    struct stat file; /* the one that was opened, or zeros */
} Image;

void image_format(Image *image, const char *file, uint64_t capacity);

/* Checks the file first. A capacity of 0 means the file's own. */
void image_open(Image *image, const char *file, uint64_t capacity);

bool image_is_file(const Image *image, const struct stat *status);

/* Leaves the file as it was, or whole. */
void image_save(Image *image, const char *file, bool may_replace);

/* The nearest time that an inode can hold, and the way back */
int64_t time_from_host(struct timespec time);
struct timespec time_to_host(int64_t time);

#endif
