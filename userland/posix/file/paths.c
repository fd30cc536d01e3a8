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
#include "userland/posix/file/stream.h"
#include "userland/posix/process/programs.h"
#include "util/string.h"

#define TERMINAL_PATH "/dev/tty"

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(VFS_CWD == AT_FDCWD, "directories pass through as they are");
_Static_assert(OPEN_ACCESS_MASK == O_ACCMODE && OPEN_CREATE == O_CREAT &&
                   OPEN_EXCLUSIVE == O_EXCL && OPEN_TRUNCATE == O_TRUNC &&
                   OPEN_APPEND == O_APPEND && OPEN_NONBLOCK == O_NONBLOCK &&
                   OPEN_DIRECTORY == O_DIRECTORY &&
                   OPEN_NO_FOLLOW == O_NOFOLLOW &&
                   OPEN_CLOSE_ON_EXEC == O_CLOEXEC,
               "flags pass through as they are");

static const char *after_prefix(const char *text, const char *prefix)
{
    while (*prefix != '\0' && *text == *prefix) {
        text++;
        prefix++;
    }
    return *prefix == '\0' ? text : NULL;
}

/* For one that is not open, the file server says that there is no such name. */
int posix_named_descriptor(const char *path)
{
    const char *digits = after_prefix(path, "/dev/fd/");
    FileTraits traits;
    int fd = 0;

    digits = digits ? digits : after_prefix(path, "/proc/self/fd/");
    if (!digits || *digits == '\0') {
        return -1;
    }
    for (; *digits >= '0' && *digits <= '9' && fd < FILE_MAX_DESCRIPTORS;
         digits++) {
        fd = 10 * fd + (*digits - '0');
    }
    return *digits == '\0' && file_traits(fd, &traits) == ERR_NONE ? fd : -1;
}

/* A named pipe is open once its other end is. */
static Status await_other_end(int fd)
{
    FileTraits traits;

    TRY(file_traits(fd, &traits));
    while (traits.is_stream) {
        unsigned ready;

        TRY(file_poll(fd, EVENT_MET, false, &ready));
        if (ready) {
            break;
        }
        Status status = posix_await_file(fd, EVENT_MET, NO_TIME_LIMIT, NULL);
        if (status == ERR_INTERRUPTED) {
            TRY(file_close(fd));
        }
        TRY(status);
    }
    return ERR_NONE;
}

long linux_openat(int directory, const char *path, unsigned flags,
                  unsigned mode)
{
    int fd;

    TRY_NATIVE(posix_check_path(path));
    if (flags & O_PATH) {
        flags &= O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC | O_PATH;
    }
    if (flags & __O_TMPFILE) {
        return -EOPNOTSUPP;
    }
    if (!(flags & O_NOFOLLOW)) {
        path = posix_follow_executable(path);
    }

    int named = posix_named_descriptor(path);
    if (named >= 0) {
        TRY_NATIVE(file_duplicate(named, 0, flags & O_CLOEXEC, &fd));
        return fd;
    }
    TRY_NATIVE(vfs_open(directory, path, flags & ~O_PATH,
                        mode & MODE_PERMISSION_MASK, &fd));
    if (!(flags & (O_NONBLOCK | O_PATH))) {
        TRY_NATIVE(await_other_end(fd));
    }
    if (!(flags & (O_ACCMODE | O_PATH))) {
        TRY_NATIVE(posix_complete_mount_list(path, fd));
    }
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

long linux_mknodat(int directory, const char *path, unsigned mode)
{
    unsigned type = mode & MODE_TYPE_MASK;
    int fd;

    TRY_NATIVE(posix_check_path(path));
    mode &= MODE_PERMISSION_MASK;
    if (type == MODE_PIPE) {
        return posix_result(vfs_make_pipe(directory, path, mode));
    }
    if (type != MODE_REGULAR && type != 0) {
        return -EPERM;
    }
    TRY_NATIVE(
        vfs_open(directory, path, OPEN_CREATE | OPEN_EXCLUSIVE, mode, &fd));
    return posix_result(file_close(fd));
}

long linux_mknod(const char *path, unsigned mode)
{
    return linux_mknodat(AT_FDCWD, path, mode);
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

/* ttyname asks this way. */
static bool names_terminal(const char *path)
{
    TerminalModes modes;

    return terminal_get_modes(posix_named_descriptor(path), &modes) == ERR_NONE;
}

long linux_readlinkat(int directory, const char *path, char *buffer, int size)
{
    size_t length;

    if (size <= 0) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_path(path));
    TRY_NATIVE(posix_check_out(buffer, size));
    if (names_terminal(path)) {
        length = min_u64(size, strlen(TERMINAL_PATH));
        memcpy(buffer, TERMINAL_PATH, length);
        return (long)length;
    }
    TRY_NATIVE(posix_names_executable(path)
                   ? posix_read_executable_link(buffer, size, &length)
                   : vfs_readlink(directory, path, buffer, size, &length));
    return (long)length;
}

long linux_readlink(const char *path, char *buffer, int size)
{
    return linux_readlinkat(AT_FDCWD, path, buffer, size);
}

long linux_chdir(const char *path)
{
    TRY_NATIVE(posix_check_path(path));
    posix_remember_executable();
    return posix_result(vfs_change_directory(AT_FDCWD, path));
}

long linux_fchdir(int fd)
{
    posix_remember_executable();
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
