/*
 * Paths within an image
 *
 * They are the guest's: an absolute one, also as the target of a symbolic link,
 * must lead through the mount point. ERR_CROSS_DEVICE says that it does not.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TOOL_WALK_H
#define TOOL_WALK_H

#include "images/tool/image.h"

/* Follows every symbolic link. */
Status walk_find(const Image *image, const char *path, uint64_t *number);

/* The same for a directory, which is made if need be, with its parents */
Status walk_make(const Image *image, const char *path, uint64_t *number);

/* Makes the parents, and gives the last name, which points into `path`. */
Status walk_make_parents(const Image *image, const char *path, DiskName *name);

bool walk_is_directory(const Image *image, const char *path);

/* A directory's names but "." and "..", sorted. The array is from malloc. */
DiskListing *walk_entries(const Image *image, uint64_t directory,
                          size_t *count);

/* The inode must exist. */
DiskInode walk_stat(const Image *image, uint64_t number);

#endif
