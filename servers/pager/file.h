/*
 * Mapped files, and the leases on their frames
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAGER_FILE_H
#define PAGER_FILE_H

#include "servers/pager/account.h"
#include "servers/pager/range.h"
#include "skerry/gate.h"
#include "util/list.h"

typedef struct MappedFile {
    unsigned holders;
    uint64_t ticket;
    uint32_t handle; /* in the pager's session with the file server */
    uint8_t server;  /* which of those sessions */
    bool is_writable;
    Account *account;
    List leases;
    List large_leases; /* of those; the newest last */
    Link link;
} MappedFile;

/* Frames of the file server's. It may have revoked them at any time. */
typedef struct Lease {
    MemoryGate memory;
    Range offsets; /* in the file */
    unsigned rights;
    const MappedFile *file; /* NULL while it is unused */
    Link in_file;
    Link in_search; /* the file's large leases, or a bucket of small ones */
    Link in_line;   /* to be used again */
} Lease;

Status mapped_file_open(Account *account, uint64_t ticket, MappedFile **file);
void mapped_file_release(MappedFile *file);

Status lease_find(MappedFile *file, uint64_t offset, bool for_writing,
                  Lease **lease);
void lease_drop(Lease *lease);

#endif
