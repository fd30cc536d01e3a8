/*
 * /proc/mounts, from which df and mount learn of the file systems
 *
 * The file in the root image names the two volumes of the first file server.
 * Further mounts are each program's own, so no server could list them. A
 * program that has some reads a pipe instead, which holds the file and a line
 * for each.
 *
 * SPDX-License-Identifier: MIT
 */
#include "skerry/pipe.h"
#include "skerry/vfs.h"
#include "userland/lib/file/layer.h"
#include "userland/posix/internal.h"
#include "util/format.h"
#include "util/string.h"

#define LIST_PATH "/proc/mounts"
#define ESCAPE_SIZE 4 /* a backslash and three octal digits */
#define LINE_SIZE (ESCAPE_SIZE * VFS_MOUNT_PATH_SIZE + 32)

/* As in Linux, what would end a field or a line is written in octal. */
static size_t put_path_byte(char *text, char byte)
{
    if (byte != ' ' && byte != '\t' && byte != '\n' && byte != '\\') {
        *text = byte;
        return 1;
    }
    return format_text(text, ESCAPE_SIZE + 1, "\\%u%u%u", byte >> 6,
                       byte >> 3 & 7, byte & 7);
}

static Status write_line(int pipe, const char *mount, size_t length)
{
    char path[VFS_MOUNT_PATH_SIZE];
    char line[LINE_SIZE];
    size_t size = format_text(line, sizeof(line), "none ");
    FileSpace space;

    format_text(path, sizeof(path), "%.*s", (int)length, mount);
    bool is_read_only =
        vfs_space(VFS_CWD, path, &space) == ERR_NONE && space.read_only;

    for (size_t i = 0; i < length; i++) {
        size += put_path_byte(line + size, path[i]);
    }
    size += format_text(line + size, sizeof(line) - size, " skerry %s 0 0\n",
                        is_read_only ? "ro" : "rw");
    return file_write(pipe, line, size, &size);
}

static Status write_list(int pipe, int file)
{
    char text[LINE_SIZE];
    const char *mount;
    size_t size;

    do {
        TRY(file_read(file, text, sizeof(text), &size));
        TRY(file_write(pipe, text, size, &size));
    } while (size > 0);

    for (unsigned i = 0; (mount = vfs_mount_path(i, &size)); i++) {
        if (size > 0) {
            TRY(write_line(pipe, mount, size));
        }
    }
    return ERR_NONE;
}

/* Nobody reads the pipe yet, so it must not make its writer wait. */
static Status replace_by_list(int fd)
{
    bool close_on_exec;
    int reader;
    int writer;

    TRY(file_get_close_on_exec(fd, &close_on_exec));
    TRY(pipe_create(OPEN_NONBLOCK, &reader, &writer));

    Status status =
        write_list(writer, fd) ?: file_duplicate_to(reader, fd, close_on_exec);

    (void)file_close(writer);
    (void)file_close(reader);
    return status;
}

Status posix_complete_mount_list(const char *path, int fd)
{
    size_t length;

    if (!vfs_mount_path(1, &length) || strcmp(path, LIST_PATH) != 0) {
        return ERR_NONE;
    }

    Status status = replace_by_list(fd);

    /* A program that can make no pipes still has the file. */
    if (status == ERR_NONE || status == ERR_NO_SERVICE) {
        return ERR_NONE;
    }
    (void)file_close(fd);
    return status;
}
