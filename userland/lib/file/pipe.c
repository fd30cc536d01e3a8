/*
 * Pipes: making them, and short transfers
 *
 * A window on an end that several processes hold costs two requests and a copy
 * for each transfer. So a few bytes travel in the request or its reply instead.
 * All else is the business of transfer.c, as is a file while it has a window.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/pipe.h"

#include "userland/lib/file/internal.h"

static void pipe_install(int fd, uint32_t handle, unsigned access,
                         unsigned flags)
{
    FileIdentity end = { KIND_STREAM, VOLUME_PIPES, .flags = access,
                         .handle = handle };

    descriptor_set(fd, file_create(pipe_connection, end),
                   flags & OPEN_CLOSE_ON_EXEC);
}

Status pipe_create(unsigned flags, int *reader, int *writer)
{
    FileRequest request = { FILE_PIPE, .handle = FILE_ROOT, .argument = flags };
    FilePair pair;
    Payload payload = { .result = &pair, .capacity = sizeof(pair) };
    int first;
    int second;

    if (flags & ~(OPEN_NONBLOCK | OPEN_CLOSE_ON_EXEC)) {
        return ERR_BAD_ARGUMENT;
    }
    if (!pipe_connection) {
        return ERR_NO_SERVICE;
    }
    TRY(descriptor_find_free(0, &first));
    TRY(descriptor_find_free(first + 1, &second));
    (void)pipes_reconnect();
    TRY(connection_exchange(pipe_connection, &request, &payload, NULL));
    pipe_install(first, pair.reader, OPEN_READ, flags);
    pipe_install(second, pair.writer, OPEN_WRITE, flags);
    *reader = first;
    *writer = second;
    return ERR_NONE;
}

static bool takes_short_transfers(const File *file)
{
    return file && file_is_pipe(file) && !file->window.operation;
}

static bool needs_window(Status status)
{
    return status == ERR_MESSAGE_TOO_LARGE || status == ERR_IN_USE;
}

static Status read_short(File *file, void *buffer, size_t size, bool may_wait,
                         size_t *done)
{
    FileRequest request = { FILE_READ, .flags = may_wait ? 0 : REQUEST_TRY,
                            .handle = file->identity.handle, .size = size };
    Payload payload = { .result = buffer, .capacity = size };
    Status status =
        connection_exchange(file->connection, &request, &payload, NULL);

    *done = payload.result_size;
    return status;
}

Status pipe_read(int fd, void *buffer, size_t size, bool may_wait, size_t *done)
{
    File *file = descriptor_file(fd);
    Status status;

    if (takes_short_transfers(file) && size > 0 &&
        (size <= PIPE_SHORT_SIZE || !file->has_read_much)) {
        status = read_short(file, buffer, size, may_wait, done);
        if (!needs_window(status)) {
            return status;
        }
    }
    status = may_wait ? file_read(fd, buffer, size, done)
                      : file_try_read(fd, buffer, size, done);
    if (*done > 0) {
        file->has_read_much = *done > PIPE_SHORT_SIZE;
    }
    return status;
}

static Status write_short(File *file, const void *data, size_t size,
                          bool may_wait, size_t *done)
{
    FileRequest request = { FILE_WRITE, .flags = may_wait ? 0 : REQUEST_TRY,
                            .handle = file->identity.handle };
    Payload payload = { .data = data, .size = size };
    Status status =
        connection_exchange(file->connection, &request, &payload, NULL);

    *done = status == ERR_NONE ? size : 0;
    return status;
}

Status pipe_write(int fd, const void *data, size_t size, bool may_wait,
                  size_t *done)
{
    File *file = descriptor_file(fd);

    if (size > 0 && size <= PIPE_SHORT_SIZE && takes_short_transfers(file)) {
        Status status = write_short(file, data, size, may_wait, done);

        if (!needs_window(status)) {
            return status;
        }
    }
    return may_wait ? file_write(fd, data, size, done)
                    : file_try_write(fd, data, size, done);
}

int pipe_handle(int fd)
{
    const File *file = descriptor_file(fd);

    return file && file_is_pipe(file) && file->connection == pipe_connection
               ? file->identity.handle
               : -1;
}

Status pipes_take_changed(int fd, FileChanged *changed)
{
    FileRequest request = { FILE_TAKE_CHANGED, .handle = pipe_handle(fd) };
    Payload payload = { .result = changed, .capacity = sizeof(*changed) };

    return connection_exchange(pipe_connection, &request, &payload, NULL);
}
