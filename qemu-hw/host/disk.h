/*
 * A disk file on the host, which is only ever replaced as a whole
 *
 * The new file is written beside the old one and renamed over it. It is locked
 * before that, so the name never stands for a file that another run could lock.
 * A step that fails says why on standard error, and leaves the old file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_HOST_DISK_H
#define SKERRY_HOST_DISK_H

#include "abi/error.h"

typedef struct HostDisk {
    char *path; /* NULL if nothing is attached */
    char *draft_path;
    int draft;     /* -1 unless a save is under way */
    int saved;     /* kept open for its lock */
    bool is_stale; /* the guest comes from a snapshot, and not from this file */
} HostDisk;

void host_disk_init(HostDisk *disk);
Status host_disk_begin(HostDisk *disk);
Status host_disk_write(HostDisk *disk, uint64_t offset, const uint8_t *data,
                       size_t size);
Status host_disk_commit(HostDisk *disk, uint64_t size);
void host_disk_discard(HostDisk *disk);

#endif
