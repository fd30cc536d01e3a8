/*
 * Verifying a disk file that comes from anywhere
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DISK_CHECK_H
#define DISK_CHECK_H

#include "abi/disk.h"

typedef enum DiskVerdict {
    DISK_SOUND,
    DISK_FOREIGN, /* no disk file at all */
    DISK_NEWER,
    DISK_DAMAGED,
    DISK_UNCHECKED, /* for lack of memory */
} DiskVerdict;

typedef struct DiskReport {
    DiskVerdict verdict;
    char text[160]; /* the first fault, in words */
} DiskReport;

/*
 * Verifies the checksum and every rule of the format, in time and memory that
 * grow with the size and no faster. The bytes are aligned to 8.
 */
DiskReport disk_check(const void *bytes, uint64_t size);

#endif
