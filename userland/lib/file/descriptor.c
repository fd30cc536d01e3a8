/*
 * The descriptor table (thesis 4.6.1)
 *
 * Descriptors that were duplicated share one File, which has one handle.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/file/internal.h"
#include "userland/posix/posix.h"

/* The working directory, and the one that is about to replace it */
#define SPARE_FILES 2

Descriptor descriptors[FILE_MAX_DESCRIPTORS];
int descriptors_end;

/* A bit for each descriptor that is open */
static uint64_t open_bits[FILE_MAX_DESCRIPTORS / 64];
static int lowest_free; /* no free one lies below it */

/* Only its start is much used. */
static RARELY_USED File files[FILE_MAX_DESCRIPTORS + SPARE_FILES];
static size_t files_end; /* none from here on has ever been used */
static File *free_files;

File *file_create(Connection *connection, FileIdentity identity)
{
    static uint32_t last_serial;
    File *file = free_files;

    if (file) {
        free_files = file->next_free;
    } else {
        file = &files[files_end++];
    }
    *file = (File){
        .identity = identity,
        .connection = connection ? connection_hold(connection) : NULL,
        .users = 1,
        .serial = ++last_serial,
    };
    return file;
}

File *file_hold(File *file)
{
    file->users++;
    return file;
}

/*
 * Every write was committed, and a window is kept only on a file that nobody
 * else holds. So there is nothing to settle, and nothing that could fail.
 */
void file_release(File *file)
{
    FileRequest request = { FILE_CLOSE,
                            .flags = file->keeps_locks ? REQUEST_KEEP : 0,
                            .handle = file->identity.handle };
    FileReply reply;

    if (--file->users > 0) {
        return;
    }
    if (file->connection) {
        slots_forget_file(file);
        if (!file->connection->service) {
            (void)connection_call(file->connection, &request, &reply);
        }
        connection_release(file->connection);
    }
    file->next_free = free_files;
    free_files = file;
}

Status descriptor_find_free(int lowest, int *fd)
{
    while (lowest_free < FILE_MAX_DESCRIPTORS &&
           open_bits[lowest_free / 64] == UINT64_MAX) {
        lowest_free += 64;
    }
    for (int from = lowest > lowest_free ? lowest : lowest_free;
         from < FILE_MAX_DESCRIPTORS; from = (from | 63) + 1) {
        uint64_t free_bits = ~open_bits[from / 64] >> from % 64;

        if (free_bits) {
            *fd = from + __builtin_ctzll(free_bits);
            return ERR_NONE;
        }
    }
    return ERR_TOO_MANY_FILES;
}

void descriptor_set(int fd, File *file, bool close_on_exec)
{
    File *old = descriptors[fd].file;

    descriptors[fd] = (Descriptor){ file, close_on_exec };
    if (file) {
        open_bits[fd / 64] |= UINT64_C(1) << fd % 64;
    } else {
        open_bits[fd / 64] &= ~(UINT64_C(1) << fd % 64);
        lowest_free = fd < lowest_free ? fd / 64 * 64 : lowest_free;
    }
    if (fd >= descriptors_end) {
        descriptors_end = fd + 1;
    }
    if (old) {
        if (old->users > 1 && !old->keeps_locks) {
            file_drop_locks(old);
        }
        file_release(old);
    }
}

void descriptors_reset(void)
{
    memset(descriptors, 0, descriptors_end * sizeof(Descriptor));
    memset(open_bits, 0, sizeof(open_bits));
    lowest_free = 0;
    descriptors_end = 0;
    files_end = 0;
    free_files = NULL;
}

Status file_close(int fd)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    descriptor_set(fd, NULL, false);
    return ERR_NONE;
}

Status file_close_keeping_locks(int fd)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    file->keeps_locks = true;
    descriptor_set(fd, NULL, false);
    file->keeps_locks = false;
    return ERR_NONE;
}

Status file_traits(int fd, FileTraits *traits)
{
    File *file;

    TRY(descriptor_find(fd, &file));

    unsigned access = file->identity.flags & OPEN_ACCESS_MASK;
    *traits = (FileTraits){
        .serial = file->serial,
        .is_regular = file->identity.kind == KIND_REGULAR,
        .is_directory = file->identity.kind == KIND_DIRECTORY,
        .is_stream = file->identity.kind == KIND_STREAM,
        .is_readable = access != OPEN_WRITE,
        .is_writable = access != OPEN_READ,
    };
    return ERR_NONE;
}

Status file_duplicate(int fd, int lowest, bool close_on_exec, int *copy)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    if (lowest < 0 || lowest >= FILE_MAX_DESCRIPTORS) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(descriptor_find_free(lowest, copy));
    descriptor_set(*copy, file_hold(file), close_on_exec);
    return ERR_NONE;
}

Status file_duplicate_to(int fd, int copy, bool close_on_exec)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    if (copy < 0 || copy >= FILE_MAX_DESCRIPTORS) {
        return ERR_BAD_FILE;
    }
    if (copy != fd) {
        descriptor_set(copy, file_hold(file), close_on_exec);
    }
    return ERR_NONE;
}

Status file_get_close_on_exec(int fd, bool *close_on_exec)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    *close_on_exec = descriptors[fd].close_on_exec;
    return ERR_NONE;
}

Status file_set_close_on_exec(int fd, bool close_on_exec)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    descriptors[fd].close_on_exec = close_on_exec;
    return ERR_NONE;
}
