/*
 * Calls that report and change a file's attributes
 *
 * There is one user, root, so modes and owners are kept and forbid nothing.
 *
 * SPDX-License-Identifier: MIT
 */

#include <linux/limits.h>

#include "skerry/vfs.h"
#include "userland/lib/file/layer.h"
#include "userland/posix/internal.h"
#include "userland/posix/process/programs.h"

#define STAT_BLOCK_SIZE 512 /* the unit of st_blocks */
#define TRANSFER_SIZE 4096  /* st_blksize, by which stdio sizes its buffers */
#define STATFS_TYPE 0x534b5259 /* "SKRY" */
#define MINORS 256             /* to each major number of a device */
#define ANY_EXECUTE 0111U
#define KEEP_OWNER UINT32_MAX

#define LOOKUP_FLAGS (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)

/* What an *at call is about: a path, or without one the descriptor itself */
typedef struct Target {
    int fd;
    const char *path;
    VfsFollow follow;
} Target;

static Status decode_target(int directory, const char *path, unsigned flags,
                            Target *target)
{
    if (flags & ~LOOKUP_FLAGS) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(posix_check_path(path));

    int named = posix_named_descriptor(path);
    if ((flags & AT_EMPTY_PATH) && path[0] == '\0') {
        path = directory == AT_FDCWD ? "." : NULL;
    } else if (named >= 0) {
        directory = named;
        path = NULL;
    } else if (!(flags & AT_SYMLINK_NOFOLLOW)) {
        path = posix_follow_executable(path);
    }
    *target = (Target){
        .fd = directory,
        .path = path,
        .follow = flags & AT_SYMLINK_NOFOLLOW ? VFS_NO_FOLLOW : VFS_FOLLOW,
    };
    return ERR_NONE;
}

/* As in Linux, /dev/stdin and its like lead to what the descriptor is. */
static Status stat_target(const Target *target, FileInfo *info)
{
    if (!target->path) {
        return file_stat(target->fd, info);
    }
    TRY(vfs_stat(target->fd, target->path, target->follow, info));
    if (target->follow == VFS_NO_FOLLOW || info->device < DEVICE_STDIN ||
        info->device > DEVICE_STDERR) {
        return ERR_NONE;
    }
    Status status = file_stat((int)(info->device - DEVICE_STDIN), info);
    return status == ERR_BAD_FILE ? ERR_NOT_FOUND : status;
}

static long change_at(int directory, const char *path, unsigned flags,
                      const FileChange *change)
{
    Target target;

    TRY_NATIVE(decode_target(directory, path, flags, &target));
    return posix_result(
        target.path ? vfs_change(target.fd, target.path, target.follow, change)
                    : file_change(target.fd, change));
}

/* ttyname looks for the name that is the same file as the descriptor. */
static Status describe_target(const Target *target, FileInfo *info)
{
    TRY(stat_target(target, info));
    if (info->device == DEVICE_TERMINAL) {
        info->volume = VOLUME_TERMINAL;
        info->inode = DEVICE_TERMINAL;
    }
    return ERR_NONE;
}

static long report_stat(const Target *target, struct stat *result)
{
    FileInfo info;

    TRY_NATIVE(describe_target(target, &info));
    TRY_NATIVE(posix_check_out(result, sizeof(*result)));

    struct timespec accessed = posix_from_nanoseconds(info.accessed);
    struct timespec modified = posix_from_nanoseconds(info.modified);
    struct timespec changed = posix_from_nanoseconds(info.changed);
    *result = (struct stat){
        .st_dev = info.volume,
        .st_ino = info.inode,
        .st_nlink = info.links,
        .st_mode = info.mode,
        .st_uid = info.user,
        .st_gid = info.group,
        .st_rdev = info.device,
        .st_size = (long)info.size,
        .st_blksize = TRANSFER_SIZE,
        .st_blocks = (long)(info.allocated / STAT_BLOCK_SIZE),
        .st_atime = accessed.tv_sec,
        .st_atime_nsec = accessed.tv_nsec,
        .st_mtime = modified.tv_sec,
        .st_mtime_nsec = modified.tv_nsec,
        .st_ctime = changed.tv_sec,
        .st_ctime_nsec = changed.tv_nsec,
    };
    return 0;
}

long linux_newfstatat(int directory, const char *path, struct stat *result,
                      unsigned flags)
{
    Target target;

    TRY_NATIVE(
        decode_target(directory, path, flags & ~AT_NO_AUTOMOUNT, &target));
    return report_stat(&target, result);
}

long linux_stat(const char *path, struct stat *result)
{
    return linux_newfstatat(AT_FDCWD, path, result, 0);
}

long linux_lstat(const char *path, struct stat *result)
{
    return linux_newfstatat(AT_FDCWD, path, result, AT_SYMLINK_NOFOLLOW);
}

long linux_fstat(int fd, struct stat *result)
{
    return report_stat(&(Target){ .fd = fd }, result);
}

static struct statx_timestamp to_timestamp(int64_t nanoseconds)
{
    struct timespec time = posix_from_nanoseconds(nanoseconds);

    return (struct statx_timestamp){ .tv_sec = time.tv_sec,
                                     .tv_nsec = time.tv_nsec };
}

long linux_statx(int directory, const char *path, unsigned flags,
                 unsigned wanted, struct statx *result)
{
    Target target;
    FileInfo info;

    if ((wanted & STATX__RESERVED) ||
        (flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE) {
        return -EINVAL;
    }
    flags &= ~(AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE);
    TRY_NATIVE(decode_target(directory, path, flags, &target));
    TRY_NATIVE(describe_target(&target, &info));
    TRY_NATIVE(posix_check_out(result, sizeof(*result)));
    *result = (struct statx){
        .stx_mask = STATX_BASIC_STATS,
        .stx_blksize = TRANSFER_SIZE,
        .stx_nlink = info.links,
        .stx_uid = info.user,
        .stx_gid = info.group,
        .stx_mode = info.mode,
        .stx_ino = info.inode,
        .stx_size = info.size,
        .stx_blocks = info.allocated / STAT_BLOCK_SIZE,
        .stx_atime = to_timestamp(info.accessed),
        .stx_ctime = to_timestamp(info.changed),
        .stx_mtime = to_timestamp(info.modified),
        .stx_rdev_major = info.device / MINORS,
        .stx_rdev_minor = info.device % MINORS,
        .stx_dev_minor = info.volume,
    };
    return 0;
}

/* Only space limits the number of files, so a free block is a free inode. */
static long report_space(const FileSpace *space, struct statfs *result)
{
    TRY_NATIVE(posix_check_out(result, sizeof(*result)));
    *result = (struct statfs){
        .f_type = STATFS_TYPE,
        .f_bsize = (long)space->block_size,
        .f_frsize = (long)space->block_size,
        .f_blocks = (long)space->blocks,
        .f_bfree = (long)space->free_blocks,
        .f_bavail = (long)space->free_blocks,
        .f_files = (long)(space->inodes + space->free_blocks),
        .f_ffree = (long)space->free_blocks,
        .f_fsid = { { (int)space->volume } },
        .f_namelen = NAME_MAX,
        .f_flags = LINUX_STATFS_FLAGS_VALID |
                   (space->read_only ? LINUX_STATFS_READ_ONLY : 0),
    };
    return 0;
}

long linux_statfs(const char *path, struct statfs *result)
{
    FileSpace space;

    TRY_NATIVE(posix_check_path(path));
    TRY_NATIVE(vfs_space(AT_FDCWD, path, &space));
    return report_space(&space, result);
}

long linux_fstatfs(int fd, struct statfs *result)
{
    FileSpace space;

    TRY_NATIVE(file_space(fd, &space));
    return report_space(&space, result);
}

static Status check_writable(const Target *target)
{
    FileSpace space;

    TRY(target->path ? vfs_space(target->fd, target->path, &space)
                     : file_space(target->fd, &space));
    return space.read_only ? ERR_READ_ONLY : ERR_NONE;
}

long linux_faccessat2(int directory, const char *path, unsigned wanted,
                      unsigned flags)
{
    Target target;
    FileInfo info;

    if (wanted & ~LINUX_ACCESS_MASK) {
        return -EINVAL;
    }
    TRY_NATIVE(decode_target(directory, path, flags & ~AT_EACCESS, &target));
    TRY_NATIVE(stat_target(&target, &info));

    unsigned type = info.mode & MODE_TYPE_MASK;
    if ((wanted & LINUX_EXECUTE_OK) && type != MODE_DIRECTORY &&
        !(info.mode & ANY_EXECUTE)) {
        return -EACCES;
    }
    if ((wanted & LINUX_WRITE_OK) &&
        (type == MODE_REGULAR || type == MODE_DIRECTORY)) {
        TRY_NATIVE(check_writable(&target));
    }
    return 0;
}

long linux_faccessat(int directory, const char *path, unsigned wanted)
{
    return linux_faccessat2(directory, path, wanted, 0);
}

long linux_access(const char *path, unsigned wanted)
{
    return linux_faccessat2(AT_FDCWD, path, wanted, 0);
}

static FileChange mode_change(unsigned mode)
{
    return (FileChange){
        .fields = CHANGE_MODE,
        .mode = mode & MODE_PERMISSION_MASK,
    };
}

long linux_fchmodat(int directory, const char *path, unsigned mode)
{
    FileChange change = mode_change(mode);

    return change_at(directory, path, 0, &change);
}

long linux_chmod(const char *path, unsigned mode)
{
    return linux_fchmodat(AT_FDCWD, path, mode);
}

long linux_fchmod(int fd, unsigned mode)
{
    FileChange change = mode_change(mode);

    return posix_result(file_change(fd, &change));
}

static FileChange owner_change(unsigned user, unsigned group)
{
    return (FileChange){
        .fields = (user == KEEP_OWNER ? 0 : CHANGE_USER) |
                  (group == KEEP_OWNER ? 0 : CHANGE_GROUP),
        .user = user,
        .group = group,
    };
}

long linux_fchownat(int directory, const char *path, unsigned user,
                    unsigned group, unsigned flags)
{
    FileChange change = owner_change(user, group);

    return change_at(directory, path, flags, &change);
}

long linux_chown(const char *path, unsigned user, unsigned group)
{
    return linux_fchownat(AT_FDCWD, path, user, group, 0);
}

long linux_lchown(const char *path, unsigned user, unsigned group)
{
    return linux_fchownat(AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW);
}

long linux_fchown(int fd, unsigned user, unsigned group)
{
    FileChange change = owner_change(user, group);

    return posix_result(file_change(fd, &change));
}

/* Sets `value`, or takes `field` out of `fields` if that time is to stay. */
static Status decode_time(const struct timespec *time, uint32_t field,
                          uint32_t *fields, int64_t *value)
{
    if (time->tv_nsec == LINUX_UTIME_OMIT) {
        *fields &= ~field;
    } else if (posix_time_is_normal(time)) {
        *value = posix_to_nanoseconds(time);
    } else if (time->tv_nsec != LINUX_UTIME_NOW) {
        return ERR_BAD_ARGUMENT;
    }
    return ERR_NONE;
}

long linux_utimensat(int directory, const char *path,
                     const struct timespec *times, unsigned flags)
{
    FileChange change = {
        .fields = CHANGE_ACCESSED | CHANGE_MODIFIED,
        .accessed = CHANGE_TIME_NOW,
        .modified = CHANGE_TIME_NOW,
    };

    if (times) {
        TRY_NATIVE(posix_check_in(times, 2 * sizeof(*times)));
        TRY_NATIVE(decode_time(&times[0], CHANGE_ACCESSED, &change.fields,
                               &change.accessed));
        TRY_NATIVE(decode_time(&times[1], CHANGE_MODIFIED, &change.fields,
                               &change.modified));
    }
    if (change.fields == 0) {
        return 0;
    }
    if (path) {
        return change_at(directory, path, flags, &change);
    }
    if (directory == AT_FDCWD) {
        return -EFAULT;
    }
    return flags ? -EINVAL : posix_result(file_change(directory, &change));
}

long linux_ftruncate(int fd, long size)
{
    return posix_result(file_truncate(fd, size));
}

long linux_truncate(const char *path, long size)
{
    int fd;

    TRY_NATIVE(posix_check_path(path));

    Status opened = vfs_open_unnoticed(path, OPEN_WRITE, &fd);
    if (opened != ERR_NONE) {
        return opened == ERR_NOT_SUPPORTED ? -EINVAL : posix_error(opened);
    }
    Status truncated = file_truncate(fd, size);
    Status closed = file_close_keeping_locks(fd);
    return posix_result(truncated != ERR_NONE ? truncated : closed);
}
