/*
 * Advisory locks: those of fcntl, and flock
 *
 * The file's server keeps them. It knows a process as a session, which fork
 * clones without its locks, exec keeps, and death closes.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/vpe.h"
#include "userland/posix/file/stream.h"
#include "userland/posix/internal.h"
#include "userland/posix/thread/thread.h"

_Static_assert(LOCK_SHARED == F_RDLCK && LOCK_EXCLUSIVE == F_WRLCK &&
                   LOCK_NONE == F_UNLCK,
               "types pass through as they are");

/* The key of all threads that wait for a lock. They may share one handle. */
static const char waiters;

static long lock_result(Status status)
{
    return status == ERR_NOT_SUPPORTED ? -ENOLCK : posix_result(status);
}

static Status lock_waiting(int fd, LockCommand command, FileLock *lock)
{
    for (;;) {
        bool has_cleared;
        Status status = file_try_lock(fd, command, lock, &has_cleared);

        if (status != ERR_BUSY) {
            return status;
        }
        if (has_cleared) {
            posix_wake(&waiters, UINT32_MAX);
        }
        status = posix_await_file(fd, EVENT_UNLOCKED, NO_TIME_LIMIT, &waiters);
        if (status != ERR_NONE) {
            /* Any request tells the server that this one waits no longer. */
            (void)file_lock(fd, LOCK_FIND, lock);
            return status;
        }
    }
}

static long lock_set(int fd, LockCommand command, FileLock *lock, bool waits)
{
    return lock_result(waits ? lock_waiting(fd, command, lock)
                             : file_lock(fd, command, lock));
}

static Status find_origin(int fd, int whence, uint64_t *origin)
{
    FileInfo info;

    switch (whence) {
    case FROM_START:
        *origin = 0;
        return ERR_NONE;
    case FROM_CURRENT:
        return file_seek(fd, 0, FROM_CURRENT, origin);
    case FROM_END:
        TRY(file_stat(fd, &info));
        *origin = info.size;
        return ERR_NONE;
    default:
        return ERR_BAD_ARGUMENT;
    }
}

/* A length of zero is all that follows, and a negative one counts back. */
static long decode_range(int fd, const struct flock *range, FileLock *lock)
{
    uint64_t origin;
    int64_t first;
    int64_t last = INT64_MAX;

    TRY_NATIVE(find_origin(fd, range->l_whence, &origin));
    if (__builtin_add_overflow(origin, range->l_start, &first)) {
        return -EOVERFLOW;
    }
    if (first < 0 || (range->l_len < 0 && first + range->l_len < 0) ||
        (unsigned)range->l_type > LOCK_NONE) {
        return -EINVAL;
    }
    if (range->l_len < 0) {
        last = first - 1;
        first += range->l_len;
    } else if (range->l_len > 0 &&
               __builtin_add_overflow(first, range->l_len - 1, &last)) {
        return -EOVERFLOW;
    }
    *lock = (FileLock){ first, last, range->l_type, vpe_own_id() };
    return 0;
}

static long lock_find(int fd, FileLock *lock, struct flock *range)
{
    if (lock->type == LOCK_NONE) {
        return -EINVAL;
    }
    Status status = file_lock(fd, LOCK_FIND, lock);

    if (status != ERR_NONE) {
        return lock_result(status);
    }
    range->l_type = (short)lock->type;
    if (lock->type != LOCK_NONE) {
        range->l_whence = FROM_START;
        range->l_start = (long)lock->first;
        range->l_len =
            lock->last == INT64_MAX ? 0 : (long)(lock->last - lock->first + 1);
        range->l_pid = (int)lock->process;
    }
    return 0;
}

long posix_lock_range(int fd, unsigned command, struct flock *range)
{
    FileLock lock = { 0 };

    TRY_NATIVE(command == F_GETLK ? posix_check_out(range, sizeof(*range))
                                  : posix_check_in(range, sizeof(*range)));

    long result = decode_range(fd, range, &lock);
    if (result < 0) {
        return result;
    }
    return command == F_GETLK
               ? lock_find(fd, &lock, range)
               : lock_set(fd, LOCK_SET_RANGE, &lock, command == F_SETLKW);
}

long linux_flock(int fd, unsigned operation)
{
    FileLock lock = { 0 };

    switch (operation & ~LOCK_NB) {
    case LOCK_SH:
        lock.type = LOCK_SHARED;
        break;
    case LOCK_EX:
        lock.type = LOCK_EXCLUSIVE;
        break;
    case LOCK_UN:
        lock.type = LOCK_NONE;
        break;
    default:
        return -EINVAL;
    }
    return lock_set(fd, LOCK_SET_WHOLE, &lock, !(operation & LOCK_NB));
}
