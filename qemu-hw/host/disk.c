/*
 * A disk file on the host, which is only ever replaced as a whole
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/error-report.h"

#include <sys/file.h>

#include "abi/boot.h"
#include "disk.h"
#include "stream.h"
#include "util/macros.h"

void host_disk_init(HostDisk *disk)
{
    disk->draft = -1;
    disk->saved = -1;
    if (disk->path) {
        g_autofree char *folder = g_path_get_dirname(disk->path);
        g_autofree char *name = g_path_get_basename(disk->path);

        disk->draft_path = g_strdup_printf("%s/.%.240s.saving", folder, name);
    }
}

void host_disk_discard(HostDisk *disk)
{
    if (disk->draft >= 0) {
        unlink(disk->draft_path);
        close(disk->draft);
        disk->draft = -1;
    }
}

static Status disk_fail(HostDisk *disk)
{
    int error = errno;

    error_printf("skerry: cannot save %s: %s\n", disk->path, strerror(error));
    host_disk_discard(disk);
    return status_from_errno(error);
}

Status host_disk_begin(HostDisk *disk)
{
    struct stat old;

    if (!disk->path) {
        return ERR_NOT_FOUND;
    }
    host_disk_discard(disk);

    /* A run that was killed while it saved has left its draft. */
    unlink(disk->draft_path);
    disk->draft =
        open(disk->draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (disk->draft < 0 || flock(disk->draft, LOCK_EX | LOCK_NB) != 0 ||
        (stat(disk->path, &old) == 0 &&
         fchmod(disk->draft, old.st_mode & ACCESSPERMS) != 0)) {
        return disk_fail(disk);
    }
    return ERR_NONE;
}

static Status disk_check_save(const HostDisk *disk, uint64_t offset,
                              uint64_t size)
{
    if (disk->draft < 0) {
        return ERR_BAD_FILE;
    }
    return range_fits(offset, size, BOOT_MAX_DRAM) ? ERR_NONE
                                                   : ERR_FILE_TOO_LARGE;
}

Status host_disk_write(HostDisk *disk, uint64_t offset, const uint8_t *data,
                       size_t size)
{
    TRY(disk_check_save(disk, offset, size));
    if (lseek(disk->draft, (off_t)offset, SEEK_SET) < 0 ||
        qemu_write_full(disk->draft, data, size) != size) {
        return disk_fail(disk);
    }
    return ERR_NONE;
}

/* Makes the rename itself outlast a crash of the host. */
static void sync_folder_of(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

Status host_disk_commit(HostDisk *disk, uint64_t size)
{
    TRY(disk_check_save(disk, 0, size));
    if (ftruncate(disk->draft, (off_t)size) != 0 || fsync(disk->draft) != 0 ||
        rename(disk->draft_path, disk->path) != 0) {
        return disk_fail(disk);
    }
    sync_folder_of(disk->path);

    if (disk->saved >= 0) {
        close(disk->saved);
    }
    disk->is_stale = false;
    disk->saved = disk->draft;
    disk->draft = -1;
    return ERR_NONE;
}
