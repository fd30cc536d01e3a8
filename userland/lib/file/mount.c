/*
 * The mount table, and finding the server of a path (thesis 4.6.1)
 *
 * Servers walk paths. The library reads a path only to see whether its names
 * cross from one mount into another, and with one mount it does not look.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/file/internal.h"
#include "userland/lib/internal.h"

Namespace name_space;

/* An absolute path without "." or ".." or a final slash; empty for the root */
typedef struct PlainPath {
    size_t length;
    char text[FILE_PATH_SIZE];
} PlainPath;

static size_t name_length(const char *path)
{
    size_t length = 0;

    while (path[length] != '\0' && path[length] != '/') {
        length++;
    }
    return length;
}

/* Whether a name is empty, "." or "..": at most two characters, all dots */
static bool is_dots(const char *name, size_t length)
{
    return length <= 2 && memcmp(name, "..", length) == 0;
}

static Status plain_append(PlainPath *plain, const char *text, size_t length)
{
    if (length >= FILE_PATH_SIZE - plain->length) {
        return ERR_NAME_TOO_LONG;
    }
    memcpy(plain->text + plain->length, text, length);
    plain->length += length;
    return ERR_NONE;
}

static Status plain_step(PlainPath *plain, const char *name, size_t length)
{
    if (!is_dots(name, length)) {
        TRY(plain_append(plain, "/", 1));
        return plain_append(plain, name, length);
    }
    while (length == 2 && plain->length > 0) {
        if (plain->text[--plain->length] == '/') {
            break;
        }
    }
    return ERR_NONE;
}

/* The table */

static Mount *mount_of(const Connection *connection)
{
    for (unsigned i = 0; i < name_space.mount_count; i++) {
        if (name_space.mounts[i].connection == connection) {
            return &name_space.mounts[i];
        }
    }
    return NULL;
}

static Mount *mount_covering(const char *path, size_t length)
{
    Mount *best = NULL;

    for (unsigned i = 0; i < name_space.mount_count; i++) {
        Mount *mount = &name_space.mounts[i];

        if (mount->length <= length &&
            (mount->length == length || path[mount->length] == '/') &&
            memcmp(mount->path, path, mount->length) == 0 &&
            (!best || mount->length > best->length)) {
            best = mount;
        }
    }
    return best;
}

static Mount *mount_at(const Mount *like)
{
    Mount *mount = mount_covering(like->path, like->length);

    return mount && mount->length == like->length ? mount : NULL;
}

Status mount_parse(const char *path, Mount *mount)
{
    size_t length = strnlen(path, VFS_MOUNT_PATH_SIZE);

    if (length == VFS_MOUNT_PATH_SIZE) {
        return ERR_NAME_TOO_LONG;
    }
    if (path[0] != '/') {
        return ERR_BAD_ARGUMENT;
    }
    mount->length = length == 1 ? 0 : length;
    for (size_t at = 0; at < mount->length; at++) {
        const char *name = path + at + 1;

        if (path[at] == '/' && is_dots(name, name_length(name))) {
            return ERR_BAD_ARGUMENT;
        }
    }
    memcpy(mount->path, path, mount->length);
    return ERR_NONE;
}

/* Fills in the next entry, which counts once the caller says so. */
static Status mount_prepare(const char *path, Mount **prepared)
{
    Mount *mount = &name_space.mounts[name_space.mount_count];

    if (name_space.mount_count == VFS_MAX_MOUNTS) {
        return ERR_TOO_MANY_FILES;
    }
    TRY(mount_parse(path, mount));
    if (mount_at(mount)) {
        return ERR_EXISTS;
    }
    *prepared = mount;
    return connection_create(&mount->connection);
}

Status vfs_mount_service(const char *path, Selector service)
{
    Mount *mount;

    if (service < SEL_FIRST_FREE) {
        return ERR_WRONG_TYPE;
    }
    TRY(mount_prepare(path, &mount));
    mount->connection->service = service;
    name_space.mount_count++;
    return ERR_NONE;
}

Status mount_clone(const char *source, unsigned flags, const File *inside,
                   Selector vpe, Selector first)
{
    FileClone request = { .flags = flags };
    File *directory;

    if (inside) {
        TRY(clone_add_file(&request, inside));
    }
    TRY(path_open(VFS_CWD, source, OPEN_DIRECTORY, 0, &directory));
    request.root = directory->identity.handle;

    Status status =
        inside && inside->connection != directory->connection
            ? ERR_CROSS_DEVICE
            : connection_clone(directory->connection, &request, vpe, first);
    file_release(directory);
    return status;
}

Status vfs_mount_directory(const char *path, const char *source, bool read_only)
{
    Selector first;
    Mount *mount;

    TRY(mount_prepare(path, &mount));

    Status status = selector_allocate(SESSION_CAPS, &first);
    if (status == ERR_NONE) {
        mount->connection->session = session_at(first);
        status = mount_clone(source, read_only ? CLONE_READ_ONLY : 0, NULL,
                             SEL_VPE, first);
    }
    if (status != ERR_NONE) {
        connection_release(mount->connection);
        return status;
    }
    name_space.mount_count++;
    return ERR_NONE;
}

Status vfs_unmount(const char *path)
{
    Mount wanted;

    TRY(mount_parse(path, &wanted));

    Mount *mount = mount_at(&wanted);
    if (!mount) {
        return ERR_NOT_FOUND;
    }
    connection_release(mount->connection);
    *mount = name_space.mounts[--name_space.mount_count];
    return ERR_NONE;
}

bool vfs_mount_has_working_directory(const char *path)
{
    const File *directory = name_space.working_directory;
    const Mount *mount =
        directory ? mount_of(directory->connection) : mount_covering("", 0);
    Mount wanted;

    return mount && mount_parse(path, &wanted) == ERR_NONE &&
           mount == mount_at(&wanted);
}

const char *vfs_mount_path(unsigned index, size_t *length)
{
    if (index >= name_space.mount_count) {
        return NULL;
    }
    *length = name_space.mounts[index].length;
    return name_space.mounts[index].path;
}

Status vfs_sync(void)
{
    FileRequest request = { FILE_SYNC, .handle = FILE_ROOT };
    Status first_error = ERR_NONE;
    FileReply reply;

    for (unsigned i = 0; i < name_space.mount_count; i++) {
        Status status =
            connection_call(name_space.mounts[i].connection, &request, &reply);

        if (first_error == ERR_NONE) {
            first_error = status;
        }
    }
    return first_error;
}

/* Directories' paths */

/* Sends no data, so it leaves connection_buffer alone. */
static Status directory_path(const File *directory, PlainPath *plain)
{
    FileRequest request = { FILE_PATH, .handle = directory->identity.handle };
    const Mount *mount = mount_of(directory->connection);

    if (!mount) {
        return ERR_NOT_FOUND;
    }
    memcpy(plain->text, mount->path, mount->length);

    Payload payload = { .result = plain->text + mount->length,
                        .capacity = FILE_PATH_SIZE - mount->length };
    TRY(connection_exchange(directory->connection, &request, &payload, NULL));

    size_t length = strnlen(payload.result, payload.result_size);
    plain->length = mount->length + (length == 1 ? 0 : length);
    return length < payload.result_size ? ERR_NONE : ERR_NAME_TOO_LONG;
}

Status vfs_working_directory(char *buffer, size_t size)
{
    static PlainPath plain;

    plain.length = 0;
    if (name_space.working_directory) {
        TRY(directory_path(name_space.working_directory, &plain));
    }
    if (plain.length == 0) {
        TRY(plain_append(&plain, "/", 1));
    }
    if (plain.length >= size) {
        return ERR_OUT_OF_BOUNDS;
    }
    memcpy(buffer, plain.text, plain.length);
    buffer[plain.length] = '\0';
    return ERR_NONE;
}

/* Routes */

/* The path has crossed into a mount: what is left starts at its root. */
static Status route_restart(Route *route, char *buffer, const Mount *mount,
                            const PlainPath *plain, const char *rest)
{
    size_t inner = plain->length - mount->length;

    *route =
        (Route){ mount->connection, FILE_ROOT, 1 + inner + strlen(rest) + 1 };
    if (route->size > FILE_PATH_SIZE) {
        return ERR_NAME_TOO_LONG;
    }
    buffer[0] = '/';
    memcpy(buffer + 1, plain->text + mount->length, inner);
    memcpy(buffer + 1 + inner, rest, route->size - 1 - inner);
    return ERR_NONE;
}

static Status route_across_mounts(const File *start, const char *path,
                                  char *buffer, Route *route)
{
    static PlainPath plain;
    const Mount *mount = mount_of(route->connection);

    /* A directory that has no path leads into no other mount. */
    plain.length = 0;
    if (start && directory_path(start, &plain) != ERR_NONE) {
        return ERR_NONE;
    }
    while (*path != '\0') {
        size_t length = name_length(path);

        TRY(plain_step(&plain, path, length));
        path += length ? length : 1;

        const Mount *next = mount_covering(plain.text, plain.length);
        if (next && next != mount) {
            TRY(route_restart(route, buffer, next, &plain, path));
        }
        mount = next;
    }
    return mount ? ERR_NONE : ERR_NOT_FOUND;
}

/* NULL stands for the root. */
static Status route_start(int directory, const char *path, File **start)
{
    if (path[0] == '/') {
        *start = NULL;
        return ERR_NONE;
    }
    if (directory == VFS_CWD) {
        *start = name_space.working_directory;
        return ERR_NONE;
    }
    TRY(descriptor_find(directory, start));
    return (*start)->identity.kind == KIND_DIRECTORY ? ERR_NONE
                                                     : ERR_NOT_DIRECTORY;
}

Status route_find(int directory, const char *path, char *buffer, Route *route)
{
    size_t length = strnlen(path, FILE_PATH_SIZE);
    const Mount *root = mount_covering("", 0);
    File *start;

    if (length == 0) {
        return ERR_NOT_FOUND;
    }
    if (length == FILE_PATH_SIZE) {
        return ERR_NAME_TOO_LONG;
    }
    TRY(route_start(directory, path, &start));
    memcpy(buffer, path, length + 1);
    *route = (Route){ root ? root->connection : NULL, FILE_ROOT, length + 1 };
    if (start) {
        route->connection = start->connection;
        route->handle = start->identity.handle;
    }
    if (root && name_space.mount_count == 1) {
        return ERR_NONE;
    }
    return route_across_mounts(start, path, buffer, route);
}

Status vfs_absolute_path(int directory, const char *path, char *buffer)
{
    PlainPath plain;
    File *start;

    plain.length = 0;
    TRY(route_start(directory, path, &start));
    if (start) {
        TRY(directory_path(start, &plain));
    }
    if (path[0] != '/') {
        TRY(plain_append(&plain, "/", 1));
    }
    TRY(plain_append(&plain, path, strnlen(path, FILE_PATH_SIZE)));
    memcpy(buffer, plain.text, plain.length);
    buffer[plain.length] = '\0';
    return ERR_NONE;
}
