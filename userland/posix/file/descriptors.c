/*
 * Calls on descriptors: copies, flags, pipes, and room on the disk
 *
 * SPDX-License-Identifier: MIT
 */

#include <linux/close_range.h>
#include <linux/fadvise.h>

#include "skerry/pipe.h"
#include "skerry/vfs.h"
#include "userland/lib/file/layer.h"
#include "userland/posix/internal.h"

long linux_close(int fd)
{
    return posix_result(file_close(fd));
}

long linux_close_range(unsigned first, unsigned last, unsigned flags)
{
    if (first > last || (flags & ~CLOSE_RANGE_CLOEXEC)) {
        return -EINVAL;
    }
    for (unsigned fd = first; fd <= last && fd < FILE_MAX_DESCRIPTORS; fd++) {
        /* Those that are not open are passed over. */
        (void)(flags ? file_set_close_on_exec((int)fd, true)
                     : file_close((int)fd));
    }
    return 0;
}

static long duplicate(int fd, int lowest, bool close_on_exec)
{
    int copy;

    TRY_NATIVE(file_duplicate(fd, lowest, close_on_exec, &copy));
    return copy;
}

long linux_dup(int fd)
{
    return duplicate(fd, 0, false);
}

long linux_dup2(int fd, int copy)
{
    TRY_NATIVE(file_duplicate_to(fd, copy, false));
    return copy;
}

long linux_dup3(int fd, int copy, unsigned flags)
{
    if (fd == copy || (flags & ~O_CLOEXEC)) {
        return -EINVAL;
    }
    TRY_NATIVE(file_duplicate_to(fd, copy, flags & O_CLOEXEC));
    return copy;
}

long linux_pipe2(int *ends, unsigned flags)
{
    if (flags & ~(O_CLOEXEC | O_NONBLOCK)) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_out(ends, 2 * sizeof(*ends)));
    return posix_result(pipe_create(flags, &ends[0], &ends[1]));
}

long linux_pipe(int *ends)
{
    return linux_pipe2(ends, 0);
}

/* Every pipe has the same capacity, and a wish for less is met by it. */
static long size_pipe(int fd, unsigned wanted)
{
    FileInfo info;

    TRY_NATIVE(file_stat(fd, &info));
    if (info.volume != VOLUME_PIPES) {
        return -EBADF;
    }
    return wanted > PIPE_CAPACITY ? -EPERM : PIPE_CAPACITY;
}

long linux_fcntl(int fd, unsigned command, uintptr_t word)
{
    int argument = (int)word;
    bool close_on_exec;
    unsigned flags;

    TRY_NATIVE(file_get_close_on_exec(fd, &close_on_exec));
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return duplicate(fd, argument, command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return close_on_exec ? FD_CLOEXEC : 0;
    case F_SETFD:
        return posix_result(file_set_close_on_exec(fd, argument & FD_CLOEXEC));
    case F_GETFL:
        TRY_NATIVE(file_get_flags(fd, &flags));
        return flags;
    case F_SETFL:
        return posix_result(file_set_flags(fd, argument & OPEN_STATUS_MASK));
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
        return posix_lock_range(fd, command, (struct flock *)word);
    case F_GETPIPE_SZ:
    case F_SETPIPE_SZ:
        return size_pipe(fd, command == F_SETPIPE_SZ ? argument : 0);
    default:
        return posix_missing_case();
    }
}

/* All files are in memory, so no advice has any effect. */
long linux_fadvise64(int fd, long offset, long size, unsigned advice)
{
    FileTraits traits;

    TRY_NATIVE(file_traits(fd, &traits));
    if (traits.is_stream) {
        return -ESPIPE;
    }
    return size < 0 || advice > POSIX_FADV_NOREUSE ? -EINVAL : 0;
}

long linux_fallocate(int fd, unsigned mode, long offset, long size)
{
    FileTraits traits;

    TRY_NATIVE(file_traits(fd, &traits));
    if (offset < 0 || size <= 0) {
        return -EINVAL;
    }
    if (mode != 0) {
        return -EOPNOTSUPP;
    }
    if (!traits.is_writable) {
        return -EBADF;
    }
    if (!traits.is_regular) {
        return traits.is_stream ? -ESPIPE : -ENODEV;
    }
    return posix_result(file_allocate(fd, offset, size));
}

long linux_sync(void)
{
    return posix_result(vfs_sync());
}

/* A disk file is only ever replaced as a whole. */
long linux_fsync(int fd)
{
    FileInfo info;

    TRY_NATIVE(file_stat(fd, &info));
    unsigned type = info.mode & MODE_TYPE_MASK;
    if (type != MODE_REGULAR && type != MODE_DIRECTORY) {
        return -EINVAL;
    }
    return linux_sync();
}

long linux_fdatasync(int fd)
{
    return linux_fsync(fd);
}

long linux_syncfs(int fd)
{
    FileInfo info;

    TRY_NATIVE(file_stat(fd, &info));
    return linux_sync();
}
