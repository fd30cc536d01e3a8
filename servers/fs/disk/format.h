/*
 * The rules of the format that reading, writing and checking share
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DISK_FORMAT_H
#define DISK_FORMAT_H

#include "abi/disk.h"
#include "abi/error.h"
#include "util/macros.h"

/* The size of an entry's value, less its name */
#define NAME_OFFSET offsetof(DiskEntry, name)

/* What consecutive blocks add to a file's checksum; nothing if they are zero */
uint64_t format_checksum(uint64_t first_block, const uint64_t *words,
                         uint64_t blocks);

/* The lowest index that an entry with this name can have */
uint64_t format_name_index(const char *text, size_t length);

/* Whether an entry may have this name; "." and ".." pass. */
Status format_check_name(const char *text, size_t length);

bool format_is_dot_or_dot_dot(const char *text, size_t length);
bool format_is_mode(uint32_t mode);

/* ERR_NEWER_FORMAT, or ERR_DAMAGED if its fields contradict each other */
Status format_check_superblock(const DiskSuperblock *superblock);

#endif
