/*
 * The operations on paths. Each is one message to the path's server.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/file/internal.h"

static unsigned follow_flag(VfsFollow follow)
{
    return follow == VFS_NO_FOLLOW ? REQUEST_NO_FOLLOW : 0;
}

/* The first `payload->size` bytes of the buffer go ahead of the path. */
static Status path_exchange(int directory, const char *path,
                            FileRequest request, Payload *payload)
{
    char *buffer = connection_buffer();
    Route route;

    TRY(route_find(directory, path, buffer + payload->size, &route));
    request.handle = route.handle;
    payload->data = buffer;
    payload->size += route.size;
    return connection_exchange(route.connection, &request, payload, NULL);
}

static Status paths_exchange(int from_directory, const char *from,
                             int to_directory, const char *to,
                             FileRequest request)
{
    char *buffer = connection_buffer();
    Route first;
    Route second;

    TRY(route_find(from_directory, from, buffer, &first));
    TRY(route_find(to_directory, to, buffer + first.size, &second));
    if (first.connection != second.connection) {
        return ERR_CROSS_DEVICE;
    }
    request.handle = first.handle;
    request.other = second.handle;
    return connection_exchange(
        first.connection, &request,
        &(Payload){ .data = buffer, .size = first.size + second.size }, NULL);
}

/* Opening */

static Status open_stream(Connection *connection, const FileRequest *request,
                          File **file)
{
    FileReply reply;

    TRY(connection_call(connection, request, &reply));
    *file = file_create(
        connection,
        (FileIdentity){ KIND_STREAM,
                        request->operation == FILE_OPEN_PIPE ? VOLUME_PIPES : 0,
                        .flags = request->argument & OPEN_ACCESS_MASK,
                        .handle = reply.value });
    return ERR_NONE;
}

static Status open_terminal(unsigned flags, File **file)
{
    FileRequest request = { FILE_OPEN, .handle = FILE_ROOT, .argument = flags };

    (void)terminal_reconnect();
    return terminal_connection
               ? open_stream(terminal_connection, &request, file)
               : ERR_NOT_TERMINAL;
}

static Status open_device(const FileInfo *info, unsigned flags, File **file)
{
    FileIdentity identity = {
        .kind = KIND_DEVICE,
        .volume = info->volume,
        .flags = flags & (OPEN_ACCESS_MASK | OPEN_STATUS_MASK),
        .device = info->device,
        .inode = info->inode,
    };

    switch (info->device) {
    case DEVICE_NULL:
    case DEVICE_ZERO:
    case DEVICE_FULL:
    case DEVICE_RANDOM:
    case DEVICE_URANDOM:
        *file = file_create(NULL, identity);
        return ERR_NONE;
    case DEVICE_TERMINAL:
        return open_terminal(flags, file);
    case DEVICE_STDIN:
    case DEVICE_STDOUT:
    case DEVICE_STDERR:
        TRY(descriptor_find((int)(info->device - DEVICE_STDIN), file));
        file_hold(*file);
        return ERR_NONE;
    default:
        return ERR_NOT_SUPPORTED;
    }
}

/* The request's path is still in the connection's buffer. */
static Status open_named_pipe(const Route *route, unsigned flags, File **file)
{
    FileRequest request = { FILE_PIPE_KEY, .handle = route->handle };
    Payload payload = { .data = connection_buffer(), .size = route->size };
    FileReply reply;

    TRY(connection_exchange(route->connection, &request, &payload, &reply));
    if (!pipe_connection) {
        return ERR_NO_SERVICE;
    }
    (void)pipes_reconnect();

    /* Otherwise it might meet the end of a program that is known to be dead. */
    TRY(connection_catch_up(pipe_connection));
    request =
        (FileRequest){ FILE_OPEN_PIPE, .handle = FILE_ROOT, .argument = flags,
                       .offset = (int64_t)reply.position };
    return open_stream(pipe_connection, &request, file);
}

/* The file server gives ERR_NOT_SUPPORTED for a named pipe. */
static Status open_node(const Route *route, unsigned flags, unsigned mode,
                        File **file)
{
    FileRequest request = { FILE_OPEN, .handle = route->handle,
                            .argument = flags,
                            .other = mode & ~name_space.umask };
    FileInfo info;
    Payload payload = { connection_buffer(), route->size, .result = &info,
                        .capacity = sizeof(info) };
    FileReply reply;

    TRY(connection_exchange(route->connection, &request, &payload, &reply));
    if (payload.result_size != sizeof(info)) {
        return ERR_BAD_ANSWER;
    }

    unsigned type = info.mode & MODE_TYPE_MASK;
    if (type == MODE_DEVICE && !(flags & OPEN_DIRECTORY)) {
        return open_device(&info, flags, file);
    }
    *file = file_create(
        route->connection,
        (FileIdentity){ type == MODE_DIRECTORY ? KIND_DIRECTORY : KIND_REGULAR,
                        .flags = flags & OPEN_ACCESS_MASK,
                        .handle = reply.value });
    (*file)->owns_position = type != MODE_DIRECTORY;
    return ERR_NONE;
}

Status path_open(int directory, const char *path, unsigned flags, unsigned mode,
                 File **file)
{
    Route route;

    TRY(route_find(directory, path, connection_buffer(), &route));

    Status status = open_node(&route, flags, mode, file);
    return status == ERR_NOT_SUPPORTED ? open_named_pipe(&route, flags, file)
                                       : status;
}

Status vfs_open(int directory, const char *path, unsigned flags, unsigned mode,
                int *fd)
{
    File *file;
    int free;

    TRY(descriptor_find_free(0, &free));
    TRY(path_open(directory, path, flags, mode, &file));
    descriptor_set(free, file, flags & OPEN_CLOSE_ON_EXEC);
    *fd = free;
    return ERR_NONE;
}

Status vfs_open_unnoticed(const char *path, unsigned flags, int *fd)
{
    Route route;
    File *file;

    TRY(descriptor_find_free(0, fd));
    TRY(route_find(VFS_CWD, path, connection_buffer(), &route));
    TRY(open_node(&route, flags, 0, &file));
    descriptor_set(*fd, file, true);
    return ERR_NONE;
}

Status vfs_change_directory(int directory, const char *path)
{
    File *file;

    TRY(path_open(directory, path, OPEN_DIRECTORY, 0, &file));
    if (name_space.working_directory) {
        file_release(name_space.working_directory);
    }
    name_space.working_directory = file;
    return ERR_NONE;
}

unsigned vfs_set_umask(unsigned mask)
{
    unsigned old = name_space.umask;

    name_space.umask = mask & 0777;
    return old;
}

/* Attributes */

Status vfs_stat(int directory, const char *path, VfsFollow follow,
                FileInfo *info)
{
    return path_exchange(
        directory, path,
        (FileRequest){ FILE_STAT, .flags = follow_flag(follow) },
        &(Payload){ .result = info, .capacity = sizeof(*info) });
}

Status vfs_change(int directory, const char *path, VfsFollow follow,
                  const FileChange *change)
{
    memcpy(connection_buffer(), change, sizeof(*change));
    return path_exchange(
        directory, path,
        (FileRequest){ FILE_CHANGE, .flags = follow_flag(follow) },
        &(Payload){ .size = sizeof(*change) });
}

Status vfs_space(int directory, const char *path, FileSpace *space)
{
    return path_exchange(
        directory, path, (FileRequest){ .operation = FILE_SPACE },
        &(Payload){ .result = space, .capacity = sizeof(*space) });
}

Status vfs_readlink(int directory, const char *path, char *buffer, size_t size,
                    size_t *length)
{
    Payload payload = { .capacity = size };

    payload.result = buffer;
    TRY(path_exchange(directory, path,
                      (FileRequest){ .operation = FILE_READLINK }, &payload));
    *length = payload.result_size;
    return ERR_NONE;
}

/* Names */

Status vfs_make_directory(int directory, const char *path, unsigned mode)
{
    FileRequest request = { FILE_MAKE_DIRECTORY,
                            .other = mode & ~name_space.umask };

    return path_exchange(directory, path, request, &(Payload){ 0 });
}

Status vfs_make_pipe(int directory, const char *path, unsigned mode)
{
    FileRequest request = { FILE_MAKE_PIPE, .other = mode & ~name_space.umask };

    return path_exchange(directory, path, request, &(Payload){ 0 });
}

Status vfs_remove_directory(int directory, const char *path)
{
    return path_exchange(directory, path,
                         (FileRequest){ .operation = FILE_REMOVE_DIRECTORY },
                         &(Payload){ 0 });
}

Status vfs_unlink(int directory, const char *path)
{
    return path_exchange(directory, path,
                         (FileRequest){ .operation = FILE_UNLINK },
                         &(Payload){ 0 });
}

Status vfs_link(int from_directory, const char *from, VfsFollow follow,
                int to_directory, const char *to)
{
    FileRequest request = { FILE_LINK, .flags = follow_flag(follow) };

    return paths_exchange(from_directory, from, to_directory, to, request);
}

Status vfs_rename(int from_directory, const char *from, int to_directory,
                  const char *to, bool replace)
{
    FileRequest request = { FILE_RENAME,
                            .flags = replace ? 0 : REQUEST_NO_REPLACE };

    return paths_exchange(from_directory, from, to_directory, to, request);
}

Status vfs_symlink(const char *target, int directory, const char *path)
{
    size_t size = strnlen(target, FILE_PATH_SIZE) + 1;
    char *buffer = connection_buffer();
    Route route;

    if (size > FILE_PATH_SIZE) {
        return ERR_NAME_TOO_LONG;
    }
    TRY(route_find(directory, path, buffer, &route));
    memcpy(buffer + route.size, target, size);
    return connection_exchange(
        route.connection,
        &(FileRequest){ FILE_SYMLINK, .handle = route.handle },
        &(Payload){ .data = buffer, .size = route.size + size }, NULL);
}

/* Drafts */

Status vfs_create_draft(int directory, const char *path, unsigned mode, int *fd)
{
    FileRequest request = { FILE_CREATE_DRAFT,
                            .other = mode & ~name_space.umask };
    Payload payload = { .data = connection_buffer() };
    FileReply reply;
    Route route;

    TRY(descriptor_find_free(0, fd));
    TRY(route_find(directory, path, connection_buffer(), &route));
    request.handle = route.handle;
    payload.size = route.size;
    TRY(connection_exchange(route.connection, &request, &payload, &reply));
    descriptor_set(
        *fd,
        file_create(route.connection,
                    (FileIdentity){ KIND_REGULAR, .flags = OPEN_READ_WRITE,
                                    .handle = reply.value }),
        false);
    return ERR_NONE;
}

Status vfs_publish(int fd, int directory, const char *path)
{
    Route route;
    File *file;

    TRY(descriptor_find(fd, &file));
    TRY(route_find(directory, path, connection_buffer(), &route));
    if (route.connection != file->connection) {
        return ERR_CROSS_DEVICE;
    }
    return connection_exchange(
        route.connection,
        &(FileRequest){ FILE_PUBLISH, .handle = route.handle,
                        .other = file->identity.handle },
        &(Payload){ .data = connection_buffer(), .size = route.size }, NULL);
}
