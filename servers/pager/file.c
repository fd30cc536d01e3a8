/*
 * Mapped files, and the leases on their frames
 *
 * A client names a file by a ticket, which the pager redeems in a session of
 * its own. So the file stays open whatever the client does, and the pager never
 * waits for a server that a client has chosen. It tries the file servers that
 * it was granted in turn: "files", and those with names like "files.scratch".
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "abi/file.h"
#include "abi/manifest.h"
#include "servers/pager/file.h"
#include "skerry/capability.h"
#include "skerry/session.h"

/* One more takes the place of the oldest, whose pages then fault again. */
#define MAX_LEASES 1024

/* A fragmented file has many of up to this size. They are hashed by start. */
#define SMALL_LEASE (UINT64_C(64) << 10)

static Session sessions[MANIFEST_MAX_PROGRAMS]; /* by the number of the grant */
static List files;
static Stock handles = { .kind = STOCK_FILES,
                         .ratio = PAYER_RATIO,
                         .total = FILE_MAX_HANDLES };

static Lease leases[MAX_LEASES];
static size_t leases_touched;
static List line; /* of those: the unused ones, and then the rest by age */
static List buckets[128];

static Status file_call(const MappedFile *file, const FileRequest *request,
                        FileReply *reply)
{
    TRY(send_gate_call(&sessions[file->server].gate, request, sizeof(*request),
                       reply, sizeof(*reply), NULL));
    return (Status)reply->status;
}

static Status redeem_at(MappedFile *file, const char *service)
{
    FileRequest request = { .operation = FILE_REDEEM,
                            .handle = FILE_ROOT,
                            .offset = (int64_t)file->ticket };
    FileReply reply;

    if (!sessions[file->server].selector) {
        TRY(session_open(&sessions[file->server], service, NULL));
    }
    TRY(file_call(file, &request, &reply));
    file->handle = reply.value;
    file->is_writable = reply.size == OPEN_READ_WRITE;
    return ERR_NONE;
}

static bool is_file_service(const char *name)
{
    return strcmp(name, "files") == 0 ||
           strncmp(name, "files.", strlen("files.")) == 0;
}

static Status redeem(MappedFile *file)
{
    Status failure = ERR_NOT_SUPPORTED;
    const Grant *grant;

    for (unsigned i = 0; i < LENGTH_OF(sessions) && (grant = grant_at(i));
         i++) {
        if (!is_file_service(grant->name)) {
            continue;
        }
        file->server = i;

        Status status = redeem_at(file, grant->name);
        if (status == ERR_NONE) {
            return ERR_NONE;
        }
        if (status_is_exhaustion(status)) {
            failure = ERR_NO_MEMORY;
        }
    }
    return failure;
}

static Status mapped_file_create(Account *account, uint64_t ticket,
                                 MappedFile **created)
{
    MappedFile *file = account_may_take(account, &handles, account->files, 1)
                           ? account_allocate(account, sizeof(*file))
                           : NULL;

    if (!file) {
        return ERR_NO_MEMORY;
    }
    file->ticket = ticket;

    Status status = redeem(file);
    if (status != ERR_NONE) {
        account_free(account, file, sizeof(*file));
        return status;
    }
    file->holders = 1;
    file->account = account_hold(account);
    account->files++;
    payer_charge(account->payer, &handles, 1);
    list_append(&files, &file->link);
    *created = file;
    return ERR_NONE;
}

Status mapped_file_open(Account *account, uint64_t ticket, MappedFile **file)
{
    LIST_FOR_EACH (open, &files, MappedFile, link) {
        if (open->ticket == ticket) {
            open->holders++;
            *file = open;
            return ERR_NONE;
        }
    }
    return mapped_file_create(account, ticket, file);
}

void mapped_file_release(MappedFile *file)
{
    FileRequest request = { .operation = FILE_CLOSE, .handle = file->handle };
    Account *account = file->account;
    FileReply reply;

    if (--file->holders > 0) {
        return;
    }
    while (!list_is_empty(&file->leases)) {
        lease_drop(LIST_FIRST_OF(&file->leases, Lease, in_file));
    }
    (void)file_call(file, &request, &reply); /* fails if the server is gone */
    link_remove(&file->link);
    payer_refund(account->payer, &handles, 1);
    account->files--;
    account_free(account, file, sizeof(*file));
    account_release(account);
}

void lease_drop(Lease *lease)
{
    if (lease->file) {
        lease->file = NULL;
        link_remove(&lease->in_file);
        link_remove(&lease->in_search);
        link_remove(&lease->in_line);
        list_insert_after(&line, NULL, &lease->in_line);
        selector_free(lease->memory.selector, 1);
    }
}

/* Returns an unused one, which is the first in the line. */
static Lease *lease_make_room(void)
{
    Lease *first = LIST_FIRST_OF(&line, Lease, in_line);

    if ((!first || first->file) && leases_touched < MAX_LEASES) {
        first = &leases[leases_touched++];
        list_insert_after(&line, NULL, &first->in_line);
    }
    lease_drop(first);
    return first;
}

static List *bucket_of(const MappedFile *file, uint64_t offset)
{
    return &buckets[(file->handle + offset / SMALL_LEASE) % LENGTH_OF(buckets)];
}

static Status lease_obtain(MappedFile *file, uint64_t offset, unsigned rights,
                           Lease *lease)
{
    FileLease terms = { file->handle, rights, offset, 0 };
    SyscallData data = { &terms, sizeof(terms), &terms, sizeof(terms), 0 };
    Selector memory;

    TRY(selector_allocate(1, &memory));

    Status status =
        session_obtain(&sessions[file->server], SEL_VPE, memory, 1, &data);
    if (status != ERR_NONE) {
        selector_free(memory, 1);
        return status == ERR_PAST_END || status_is_exhaustion(status) ? status
                                                                      : ERR_IO;
    }
    link_remove(&lease->in_line);
    *lease = (Lease){ .memory.selector = memory,
                      .offsets = { terms.offset, terms.offset + terms.size },
                      .rights = terms.rights,
                      .file = file };
    list_append(&line, &lease->in_line);
    list_append(terms.size > SMALL_LEASE ? &file->large_leases
                                         : bucket_of(file, terms.offset),
                &lease->in_search);
    list_append(&file->leases, &lease->in_file);
    return ERR_NONE;
}

static Lease *lease_search(const List *list, const MappedFile *file,
                           uint64_t offset, unsigned rights)
{
    for (Link *link = list->last; link; link = link->previous) {
        Lease *lease = CONTAINER_OF(link, Lease, in_search);

        if (lease->file == file && lease->offsets.start <= offset &&
            offset < lease->offsets.end && (lease->rights & rights) == rights) {
            return lease;
        }
    }
    return NULL;
}

Status lease_find(MappedFile *file, uint64_t offset, bool for_writing,
                  Lease **lease)
{
    unsigned rights = for_writing ? RIGHT_WRITE : 0;
    const List *lists[] = { &file->large_leases, bucket_of(file, offset),
                            bucket_of(file, offset - SMALL_LEASE) };

    for (size_t i = 0; i < LENGTH_OF(lists); i++) {
        *lease = lease_search(lists[i], file, offset, rights);
        if (*lease) {
            return ERR_NONE;
        }
    }
    *lease = lease_make_room();
    return lease_obtain(file, offset, rights, *lease);
}
