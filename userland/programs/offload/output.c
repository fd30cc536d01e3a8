/*
 * The outputs of a job
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/programs/offload/output.h"

#include <string.h>

#include "skerry/vfs.h"
#include "util/macros.h"

#define MAX_SYMLINKS 40
#define NEW_FILE_MODE 0666
#define COPY_SIZE 65536

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

/* Makes the path lead to `name`, as seen from the path's directory. */
static Status replace_last_name(char path[FILE_PATH_SIZE], const char *name)
{
    size_t kept = *name == '/' ? 0 : last_name(path) - path;
    size_t size = strlen(name) + 1;

    if (!range_fits(kept, size, FILE_PATH_SIZE)) {
        return ERR_NAME_TOO_LONG;
    }
    memcpy(path + kept, name, size);
    return ERR_NONE;
}

/* The last link's target need not exist. */
static Status follow_links(char path[FILE_PATH_SIZE])
{
    for (unsigned links = 0; links <= MAX_SYMLINKS; links++) {
        char target[FILE_PATH_SIZE];
        size_t length;

        if (vfs_readlink(VFS_CWD, path, target, sizeof(target) - 1, &length) !=
            ERR_NONE) {
            return ERR_NONE;
        }
        target[length] = '\0';
        TRY(replace_last_name(path, target));
    }
    return ERR_LINK_LOOP;
}

static Status create_draft(Output *output)
{
    char path[FILE_PATH_SIZE];

    memcpy(path, output->path, sizeof(path));
    TRY(replace_last_name(path, "."));
    TRY(vfs_stat(VFS_CWD, path, VFS_FOLLOW, &output->directory));
    return vfs_create_draft(VFS_CWD, path, NEW_FILE_MODE, &output->fd);
}

static Status inherit_attributes(const Output *output, const FileInfo *old)
{
    FileChange change = { .fields = CHANGE_MODE | CHANGE_USER | CHANGE_GROUP,
                          .mode = old->mode & MODE_PERMISSION_MASK,
                          .user = old->user,
                          .group = old->group };

    return file_change(output->fd, &change);
}

Status output_open(Output *output, const char *name)
{
    FileInfo old;
    Status found = vfs_stat(VFS_CWD, name, VFS_FOLLOW, &old);

    if (found != ERR_NONE && (found != ERR_NOT_FOUND || *name == '\0')) {
        return found;
    }
    if (found == ERR_NONE && (old.mode & MODE_TYPE_MASK) != MODE_REGULAR) {
        output->is_stream = true;
        return vfs_open(VFS_CWD, name, OPEN_WRITE, 0, &output->fd);
    }
    TRY(replace_last_name(output->path, name));
    TRY(follow_links(output->path));
    TRY(create_draft(output));
    return found == ERR_NONE ? inherit_attributes(output, &old) : ERR_NONE;
}

bool output_is_same(const Output *one, const Output *other)
{
    return !one->is_stream && !other->is_stream &&
           one->directory.volume == other->directory.volume &&
           one->directory.inode == other->directory.inode &&
           strcmp(last_name(one->path), last_name(other->path)) == 0;
}

Status output_map(Output *output, Offload *offload, uint64_t size)
{
    FileSpace space;

    output->size = size;
    if (output->is_stream) {
        return offload_map_memory(offload, size, &output->address);
    }

    /* A fault that finds no free block could only say ERR_IO, and late. */
    TRY(file_space(output->fd, &space));
    if (size > space.free_blocks * space.block_size) {
        return ERR_NO_SPACE;
    }
    TRY(file_truncate(output->fd, (int64_t)size));
    return offload_map_file(offload, output->fd, size, RIGHT_READ | RIGHT_WRITE,
                            &output->address);
}

Status output_flush(const Output *output, Offload *offload)
{
    static uint8_t buffer[COPY_SIZE];
    MemoryGate *memory = &offload->vpe.memory;

    if (!output->is_stream) {
        return ERR_NONE;
    }
    for (uint64_t done = 0; done < output->size; done += sizeof(buffer)) {
        size_t size = min_u64(output->size - done, sizeof(buffer));
        size_t written;

        TRY(memory_gate_read(memory, output->address + done, buffer, size));
        TRY(file_write(output->fd, buffer, size, &written));
    }
    return ERR_NONE;
}

Status output_commit(const Output *output)
{
    return output->is_stream ? ERR_NONE
                             : vfs_publish(output->fd, VFS_CWD, output->path);
}
