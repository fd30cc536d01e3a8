/*
 * What can be asked of an open file beside its data: its attributes, and the
 * terminal's settings
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/file/internal.h"

static Status file_exchange(const File *file, FileRequest request,
                            Payload payload, FileReply *reply)
{
    if (!file->connection) {
        return ERR_NOT_SUPPORTED;
    }
    request.handle = file->identity.handle;
    return connection_exchange(file->connection, &request, &payload, reply);
}

static Status file_query(const File *file, FileOperation operation,
                         void *result, size_t size)
{
    return file_exchange(file, (FileRequest){ .operation = operation },
                         (Payload){ .result = result, .capacity = size }, NULL);
}

/* Flags and attributes */

Status file_get_flags(int fd, unsigned *flags)
{
    FileReply reply;
    File *file;

    TRY(descriptor_find(fd, &file));
    reply.value = file->identity.flags;
    if (file->connection) {
        TRY(file_exchange(file, (FileRequest){ .operation = FILE_FLAGS },
                          (Payload){ 0 }, &reply));
    }
    *flags = reply.value;
    return ERR_NONE;
}

Status file_set_flags(int fd, unsigned flags)
{
    FileRequest request = { FILE_FLAGS, .argument = flags,
                            .other = OPEN_STATUS_MASK };
    File *file;

    TRY(descriptor_find(fd, &file));
    if (!file->connection) {
        file->identity.flags &= OPEN_ACCESS_MASK;
        file->identity.flags |= flags & OPEN_STATUS_MASK;
        return ERR_NONE;
    }

    /* The window may be in the wrong place for an append. */
    TRY(file_settle(file));
    return file_exchange(file, request, (Payload){ 0 }, NULL);
}

bool file_is_contended(int fd)
{
    File *file = descriptor_file(fd);
    unsigned flags;

    if (!file || file->identity.kind != KIND_REGULAR) {
        return false;
    }
    if (file->owns_position && !file->never_appends &&
        file_get_flags(fd, &flags) == ERR_NONE) {
        file->never_appends = !(flags & OPEN_APPEND);
    }
    return !file->never_appends;
}

Status file_stat(int fd, FileInfo *info)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    if (file->connection) {
        return file_query(file, FILE_STAT, info, sizeof(*info));
    }
    *info = (FileInfo){ .inode = file->identity.inode,
                        .volume = file->identity.volume,
                        .device = file->identity.device,
                        .mode = MODE_DEVICE | 0666,
                        .links = 1 };
    return ERR_NONE;
}

Status file_change(int fd, const FileChange *change)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    return file_exchange(file, (FileRequest){ .operation = FILE_CHANGE },
                         (Payload){ .data = change, .size = sizeof(*change) },
                         NULL);
}

Status file_space(int fd, FileSpace *space)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    return file_query(file, FILE_SPACE, space, sizeof(*space));
}

Status file_truncate(int fd, int64_t size)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    if (file->identity.kind != KIND_REGULAR) {
        return ERR_BAD_ARGUMENT;
    }
    return file_exchange(file, (FileRequest){ FILE_TRUNCATE, .offset = size },
                         (Payload){ 0 }, NULL);
}

Status file_allocate(int fd, int64_t offset, int64_t size)
{
    FileRequest request = { FILE_ALLOCATE, .size = size, .offset = offset };
    File *file;

    TRY(descriptor_find(fd, &file));
    return file_exchange(file, request, (Payload){ 0 }, NULL);
}

Status file_list(int fd, void *buffer, size_t size, size_t *done)
{
    FileRequest request = { FILE_LIST, .size = size };
    Payload payload = { .result = buffer, .capacity = size };
    File *file;

    *done = 0;
    TRY(descriptor_find(fd, &file));
    if (file->identity.kind != KIND_DIRECTORY) {
        return ERR_NOT_DIRECTORY;
    }
    request.handle = file->identity.handle;
    TRY(connection_exchange(file->connection, &request, &payload, NULL));
    *done = payload.result_size;
    return ERR_NONE;
}

/* Streams */

bool file_is_paced(int fd)
{
    const File *file = descriptor_file(fd);

    return file && file->is_paced;
}

Status file_unread(int fd, uint64_t *size)
{
    FileReply reply;
    File *file;

    TRY(descriptor_find(fd, &file));
    TRY(file_settle(file));
    TRY(file_exchange(file, (FileRequest){ .operation = FILE_UNREAD },
                      (Payload){ 0 }, &reply));
    *size = reply.size;
    return ERR_NONE;
}

Status file_try_drain(int fd)
{
    FileRequest request = { FILE_DRAIN, .flags = REQUEST_NO_WAIT };
    File *file;

    TRY(descriptor_find(fd, &file));
    if (!file->is_draining) {
        return ERR_NONE;
    }
    Status status = file_exchange(file, request, (Payload){ 0 }, NULL);

    file->is_draining = status == ERR_WOULD_BLOCK;
    return file->is_draining ? ERR_BUSY : status;
}

/* The terminal */

static Status terminal_exchange(int fd, FileOperation operation,
                                Payload payload, FileReply *reply)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    if (file->identity.kind != KIND_STREAM) {
        return ERR_NOT_TERMINAL;
    }
    Status status = file_exchange(file, (FileRequest){ .operation = operation },
                                  payload, reply);
    return status == ERR_NOT_SUPPORTED ? ERR_NOT_TERMINAL : status;
}

Status terminal_get_modes(int fd, TerminalModes *modes)
{
    return terminal_exchange(
        fd, FILE_GET_TERMINAL,
        (Payload){ .result = modes, .capacity = sizeof(*modes) }, NULL);
}

Status terminal_set_modes(int fd, const TerminalModes *modes)
{
    return terminal_exchange(fd, FILE_SET_TERMINAL,
                             (Payload){ .data = modes, .size = sizeof(*modes) },
                             NULL);
}

Status terminal_get_size(int fd, TerminalSize *size)
{
    return terminal_exchange(
        fd, FILE_TERMINAL_SIZE,
        (Payload){ .result = size, .capacity = sizeof(*size) }, NULL);
}

Status terminal_set_size(int fd, const TerminalSize *size)
{
    return terminal_exchange(fd, FILE_RESIZE_TERMINAL,
                             (Payload){ .data = size, .size = sizeof(*size) },
                             NULL);
}

Status terminal_discard_input(int fd)
{
    return terminal_exchange(fd, FILE_DISCARD_INPUT, (Payload){ 0 }, NULL);
}

Status terminal_take_strongest(int fd, TerminalInterrupt *interrupt)
{
    FileReply reply;

    TRY(terminal_exchange(fd, FILE_TAKE_INTERRUPT, (Payload){ 0 }, &reply));
    *interrupt = (TerminalInterrupt)reply.value;
    return ERR_NONE;
}

Status terminal_take_interrupt(int fd, bool *pressed)
{
    TerminalInterrupt interrupt;

    TRY(terminal_take_strongest(fd, &interrupt));
    *pressed = interrupt != INTERRUPT_NONE;
    return ERR_NONE;
}
