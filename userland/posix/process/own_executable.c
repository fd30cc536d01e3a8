/*
 * /proc/self/exe
 *
 * The loader leaves the executable's absolute path among the strings. The link
 * in the file system leads nowhere, and is there for lstat and for listings.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/posix/internal.h"
#include "userland/posix/process/programs.h"

#define LINK_PATH "/proc/self/exe"
#define MAX_LINKS 40

/* An older loader leaves only the path that it was given. */
static char *remembered;

bool posix_names_executable(const char *path)
{
    return strcmp(path, LINK_PATH) == 0;
}

const char *posix_follow_executable(const char *path)
{
    const char *strings = START_INFO->strings;

    if (!posix_names_executable(path)) {
        return path;
    }
    if (remembered) {
        return remembered;
    }
    size_t second = strlen(strings) + 1;
    return strings +
           (second < START_INFO->header.arguments_offset ? second : 0);
}

void posix_remember_executable(void)
{
    const char *path = posix_follow_executable(LINK_PATH);
    char *absolute =
        path[0] && path[0] != '/' ? pages_allocate(FILE_PATH_SIZE) : NULL;

    if (absolute && vfs_absolute_path(VFS_CWD, path, absolute) == ERR_NONE) {
        remembered = absolute;
    } else {
        pages_free(absolute, FILE_PATH_SIZE);
    }
}

/* The length up to its last name */
static size_t directory_length(const char *path)
{
    return posix_last_name(path) - path;
}

/* Goes on until the path's last name is no link. */
static Status follow_links(char path[FILE_PATH_SIZE])
{
    for (unsigned links = 0; links < MAX_LINKS; links++) {
        char target[FILE_PATH_SIZE];
        size_t length;
        Status status =
            vfs_readlink(VFS_CWD, path, target, sizeof(target), &length);

        if (status != ERR_NONE) {
            return status == ERR_BAD_ARGUMENT ? ERR_NONE : status;
        }
        size_t kept = target[0] == '/' ? 0 : directory_length(path);
        if (kept + length >= FILE_PATH_SIZE) {
            return ERR_NAME_TOO_LONG;
        }
        memcpy(path + kept, target, length);
        path[kept + length] = '\0';
    }
    return ERR_LINK_LOOP;
}

/* A directory's server knows its plain path. */
static Status make_plain(const char *path, char plain[FILE_PATH_SIZE])
{
    size_t length = directory_length(path);
    int directory;

    memcpy(plain, path, length);
    memcpy(plain + length, ".", sizeof("."));
    TRY(vfs_open(VFS_CWD, plain, OPEN_DIRECTORY, 0, &directory));

    Status status = vfs_absolute_path(directory, path + length, plain);
    (void)file_close(directory);
    return status;
}

Status posix_read_executable_link(char *buffer, size_t size, size_t *length)
{
    const char *executable = posix_follow_executable(LINK_PATH);
    char path[FILE_PATH_SIZE];
    char plain[FILE_PATH_SIZE];

    TRY(vfs_absolute_path(VFS_CWD, executable, path));
    TRY(follow_links(path));
    TRY(make_plain(path, plain));
    *length = min_u64(strlen(plain), size);
    memcpy(buffer, plain, *length);
    return ERR_NONE;
}
