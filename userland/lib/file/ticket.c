/*
 * Tickets, with which a program names an open file to the pager
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/pager.h"
#include "userland/lib/file/internal.h"

Status pager_file_ticket(int fd, uint64_t *ticket)
{
    FileRequest request = { .operation = FILE_TICKET };
    FileReply reply;
    File *file;

    TRY(descriptor_find(fd, &file));
    if (file->identity.kind != KIND_REGULAR) {
        return ERR_NOT_SUPPORTED;
    }
    request.handle = file->identity.handle;
    TRY(connection_call(file->connection, &request, &reply));
    *ticket = reply.position;
    return ERR_NONE;
}
