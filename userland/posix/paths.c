/*
 * Calls that open, make, move and remove names, and the working directory
 *
 * Each of Linux's older calls is the matching *at call with AT_FDCWD.
 *
 * SPDX-License-Identifier: MIT
 */

#include <linux/fs.h>

#include "skerry/vfs.h"
#include "userland/posix/internal.h"
#include "util/string.h"

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(VFS_CWD == AT_FDCWD, "directories pass through as they are");
_Static_assert(OPEN_ACCESS_MASK == O_ACCMODE && OPEN_CREATE == O_CREAT &&
                   OPEN_EXCLUSIVE == O_EXCL && OPEN_TRUNCATE == O_TRUNC &&
                   OPEN_APPEND == O_APPEND && OPEN_NONBLOCK == O_NONBLOCK &&
                   OPEN_DIRECTORY == O_DIRECTORY &&
                   OPEN_NO_FOLLOW == O_NOFOLLOW &&
                   OPEN_CLOSE_ON_EXEC == O_CLOEXEC,
               "flags pass through as they are");

long linux_openat(int directory, const char *path, unsigned flags,
                  unsigned mode)
{
    int fd;

    TRY_NATIVE(posix_check_path(path));
    if (flags & O_PATH) {
        flags &= O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    }
    if (flags & __O_TMPFILE) {
        return -EOPNOTSUPP;
    }
    TRY_NATIVE(
        vfs_open(directory, path, flags, mode & MODE_PERMISSION_MASK, &fd));
    return fd;
}

long linux_open(const char *path, unsigned flags, unsigned mode)
{
    return linux_openat(AT_FDCWD, path, flags, mode);
}

long linux_creat(const char *path, unsigned mode)
{
    return linux_openat(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

long linux_mkdirat(int directory, const char *path, unsigned mode)
{
    TRY_NATIVE(posix_check_path(path));
    return posix_result(
        vfs_make_directory(directory, path, mode & MODE_PERMISSION_MASK));
}

long linux_mkdir(const char *path, unsigned mode)
{
    return linux_mkdirat(AT_FDCWD, path, mode);
}

long linux_unlinkat(int directory, const char *path, unsigned flags)
{
    if (flags & ~AT_REMOVEDIR) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_path(path));
    return posix_result(flags & AT_REMOVEDIR
                            ? vfs_remove_directory(directory, path)
                            : vfs_unlink(directory, path));
}

long linux_unlink(const char *path)
{
    return linux_unlinkat(AT_FDCWD, path, 0);
}

long linux_rmdir(const char *path)
{
    return linux_unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

long linux_linkat(int from_directory, const char *from, int to_directory,
                  const char *to, unsigned flags)
{
    VfsFollow follow = flags & AT_SYMLINK_FOLLOW ? VFS_FOLLOW : VFS_NO_FOLLOW;

    if (flags & ~AT_SYMLINK_FOLLOW) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_path(from));
    TRY_NATIVE(posix_check_path(to));
    return posix_result(
        vfs_link(from_directory, from, follow, to_directory, to));
}

long linux_link(const char *from, const char *to)
{
    return linux_linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

long linux_renameat2(int from_directory, const char *from, int to_directory,
                     const char *to, unsigned flags)
{
    if (flags & ~RENAME_NOREPLACE) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_path(from));
    TRY_NATIVE(posix_check_path(to));
    return posix_result(vfs_rename(from_directory, from, to_directory, to,
                                   !(flags & RENAME_NOREPLACE)));
}

long linux_renameat(int from_directory, const char *from, int to_directory,
                    const char *to)
{
    return linux_renameat2(from_directory, from, to_directory, to, 0);
}

long linux_rename(const char *from, const char *to)
{
    return linux_renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

long linux_symlinkat(const char *target, int directory, const char *path)
{
    TRY_NATIVE(posix_check_path(target));
    TRY_NATIVE(posix_check_path(path));
    return posix_result(vfs_symlink(target, directory, path));
}

long linux_symlink(const char *target, const char *path)
{
    return linux_symlinkat(target, AT_FDCWD, path);
}

long linux_readlinkat(int directory, const char *path, char *buffer, int size)
{
    size_t length;

    if (size <= 0) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_path(path));
    TRY_NATIVE(posix_check_out(buffer, size));
    TRY_NATIVE(vfs_readlink(directory, path, buffer, size, &length));
    return (long)length;
}

long linux_readlink(const char *path, char *buffer, int size)
{
    return linux_readlinkat(AT_FDCWD, path, buffer, size);
}

long linux_chdir(const char *path)
{
    TRY_NATIVE(posix_check_path(path));
    return posix_result(vfs_change_directory(AT_FDCWD, path));
}

long linux_fchdir(int fd)
{
    return fd < 0 ? -EBADF : posix_result(vfs_change_directory(fd, "."));
}

long linux_getcwd(char *buffer, size_t size)
{
    TRY_NATIVE(posix_check_out(buffer, size));

    Status status = vfs_working_directory(buffer, size);
    if (status != ERR_NONE) {
        return status == ERR_OUT_OF_BOUNDS ? -ERANGE : posix_error(status);
    }
    return (long)strlen(buffer) + 1;
}

long linux_umask(unsigned mask)
{
    return vfs_set_umask(mask & 0777);
}
