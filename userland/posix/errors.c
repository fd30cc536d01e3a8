/*
 * From Skerry's errors to Linux's
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/posix/internal.h"

/* Whatever is not listed means that the system failed the program: EIO. */
static const uint8_t errno_of_status[] = {
    [ERR_BAD_LOCAL_ADDRESS] = EFAULT,
    [ERR_TIMED_OUT] = ETIMEDOUT,

    [ERR_BAD_ARGUMENT] = EINVAL,
    [ERR_NO_RIGHT] = EPERM,
    [ERR_OBJECT_QUOTA] = ENOMEM,
    [ERR_MEMORY_QUOTA] = ENOMEM,
    [ERR_NO_MEMORY] = ENOMEM,
    [ERR_NOT_MAPPED] = ENOMEM,
    [ERR_PRIORITY_TOO_HIGH] = EACCES,

    [ERR_NOT_FOUND] = ENOENT,
    [ERR_EXISTS] = EEXIST,
    [ERR_NOT_DIRECTORY] = ENOTDIR,
    [ERR_IS_DIRECTORY] = EISDIR,
    [ERR_NOT_EMPTY] = ENOTEMPTY,
    [ERR_NAME_TOO_LONG] = ENAMETOOLONG,
    [ERR_LINK_LOOP] = ELOOP,
    [ERR_TOO_MANY_LINKS] = EMLINK,
    [ERR_CROSS_DEVICE] = EXDEV,
    [ERR_NO_SPACE] = ENOSPC,
    [ERR_FILE_TOO_LARGE] = EFBIG,
    [ERR_READ_ONLY] = EROFS,
    [ERR_DENIED] = EACCES,
    [ERR_NOT_PERMITTED] = EPERM,
    [ERR_BAD_FILE] = EBADF,
    [ERR_TOO_MANY_FILES] = EMFILE,
    [ERR_NOT_SEEKABLE] = ESPIPE,
    [ERR_BROKEN_PIPE] = EPIPE,
    [ERR_WOULD_BLOCK] = EAGAIN,
    [ERR_CANCELLED] = EINTR,
    [ERR_NOT_TERMINAL] = ENOTTY,
    [ERR_IN_USE] = EBUSY,
    [ERR_DAMAGED] = EUCLEAN,
    [ERR_NOT_SUPPORTED] = EOPNOTSUPP,
    [ERR_TOO_MANY_LOCKS] = ENOLCK,
    [ERR_DEADLOCK] = EDEADLK,
    [ERR_NO_READER] = ENXIO,

    [ERR_NO_PROCESS] = ESRCH,
    [ERR_NO_SERVICE] = EACCES,
    [ERR_NO_FREE_SELECTOR] = ENFILE,
    [ERR_NO_FREE_ENDPOINT] = ENFILE,
    [ERR_TOO_MANY_SESSIONS] = ENFILE,
};

long posix_error(Status status)
{
    if (status == ERR_UNKNOWN_CALL) {
        return posix_missing_case();
    }
    if (status == ERR_INTERRUPTED) {
        posix_want_attention();
        return -LINUX_RESTART;
    }
    if (status < LENGTH_OF(errno_of_status) && errno_of_status[status] != 0) {
        return -(long)errno_of_status[status];
    }
    return -EIO;
}
