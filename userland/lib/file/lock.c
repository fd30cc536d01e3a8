/*
 * The client's side of advisory locks
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/file/internal.h"

static Status lock_exchange(const File *file, FileRequest request,
                            FileLock *lock, FileReply *reply)
{
    Payload payload = { lock, sizeof(*lock), lock, sizeof(*lock), 0 };

    reply->value = 0;
    if (!file->connection) {
        return ERR_NOT_SUPPORTED;
    }
    request.operation = FILE_LOCK;
    request.handle = file->identity.handle;
    TRY(connection_exchange(file->connection, &request, &payload, reply));
    if (request.argument == LOCK_SET_RANGE) {
        file->connection->has_no_locks = reply->size == 0;
    }
    return ERR_NONE;
}

/* A holder may be dead, and waited for, before the server has heard of it. */
static Status lock_insist(const File *file, FileRequest request, FileLock *lock,
                          FileReply *reply)
{
    FileLock wanted = *lock;
    Status status = lock_exchange(file, request, lock, reply);
    bool has_found = status == ERR_NONE && request.argument == LOCK_FIND &&
                     lock->type != LOCK_NONE;

    if (!has_found && status != ERR_WOULD_BLOCK && status != ERR_DEADLOCK) {
        return status;
    }
    TRY(connection_catch_up(file->connection));
    *lock = wanted;
    return lock_exchange(file, request, lock, reply);
}

Status file_lock(int fd, LockCommand command, FileLock *lock)
{
    FileReply reply;
    File *file;

    TRY(descriptor_find(fd, &file));
    return lock_insist(file, (FileRequest){ .argument = command }, lock,
                       &reply);
}

Status file_try_lock(int fd, LockCommand command, FileLock *lock,
                     bool *has_cleared)
{
    FileRequest request = { .flags = REQUEST_TRY, .argument = command };
    FileReply reply;
    File *file;

    TRY(descriptor_find(fd, &file));

    Status status = lock_insist(file, request, lock, &reply);
    *has_cleared = reply.value;
    return status;
}

/* Shells close copies of streams all the time, and nobody locks those. */
void file_drop_locks(const File *file)
{
    const Connection *connection = file->connection;
    FileLock all = { .last = INT64_MAX, .type = LOCK_NONE };
    FileReply reply;

    if (connection && file->identity.kind != KIND_STREAM &&
        !connection->has_no_locks) {
        (void)lock_exchange(file, (FileRequest){ .argument = LOCK_SET_RANGE },
                            &all, &reply);
    }
}
