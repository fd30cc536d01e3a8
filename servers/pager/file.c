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
#include "servers/pager/pager.h"
#include "skerry/session.h"

/* One more takes the place of the oldest, whose pages then fault again. */
#define MAX_LEASES 1024

static Session sessions[MANIFEST_MAX_PROGRAMS]; /* by the number of the grant */
static List files;
static Stock handles = { .kind = STOCK_FILES,
                         .ratio = PAYER_RATIO,
                         .total = FILE_MAX_HANDLES };

static Lease leases[MAX_LEASES];
static size_t next_lease;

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
    if (link_is_listed(&lease->in_file)) {
        link_remove(&lease->in_file);
        selector_free(lease->memory.selector, 1);
    }
}

static Lease *lease_make_room(void)
{
    Lease *lease = &leases[next_lease];

    for (size_t i = 0; i < MAX_LEASES; i++) {
        if (!link_is_listed(&leases[i].in_file)) {
            return &leases[i];
        }
    }
    next_lease = (next_lease + 1) % MAX_LEASES;
    lease_drop(lease);
    return lease;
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
    *lease = (Lease){ .memory.selector = memory,
                      .offsets = { terms.offset, terms.offset + terms.size },
                      .rights = terms.rights };
    list_append(&file->leases, &lease->in_file);
    return ERR_NONE;
}

Status lease_find(MappedFile *file, uint64_t offset, bool for_writing,
                  Lease **lease)
{
    unsigned rights = for_writing ? RIGHT_WRITE : 0;

    for (Link *link = file->leases.last; link; link = link->previous) {
        *lease = CONTAINER_OF(link, Lease, in_file);
        if ((*lease)->offsets.start <= offset &&
            offset < (*lease)->offsets.end &&
            ((*lease)->rights & rights) == rights) {
            return ERR_NONE;
        }
    }
    *lease = lease_make_room();
    return lease_obtain(file, offset, rights, *lease);
}
