/*
 * A disk file, mounted in memory
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "images/tool/image.h"

#include "images/tool/text.h"
#include "servers/fs/disk/check.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE_BLOCKS 4096

int64_t time_from_host(struct timespec time)
{
    int64_t result;

    if (__builtin_mul_overflow(time.tv_sec, NANOSECONDS_PER_SECOND, &result) ||
        __builtin_add_overflow(result, time.tv_nsec, &result)) {
        return time.tv_sec < 0 ? INT64_MIN : INT64_MAX;
    }
    return result;
}

struct timespec time_to_host(int64_t time)
{
    int64_t rest = time % NANOSECONDS_PER_SECOND;

    return (struct timespec){
        .tv_sec = time / NANOSECONDS_PER_SECOND - (rest < 0),
        .tv_nsec = rest < 0 ? rest + NANOSECONDS_PER_SECOND : rest,
    };
}

static void memory_read(void *context, uint64_t address, void *data,
                        size_t size)
{
    memcpy(data, ((Image *)context)->memory + address, size);
}

static void memory_write(void *context, uint64_t address, const void *data,
                         size_t size)
{
    memcpy(((Image *)context)->memory + address, data, size);
}

static void memory_clear(void *context, uint64_t address, uint64_t size)
{
    memset(((Image *)context)->memory + address, 0, size);
}

static int64_t image_now(void *context)
{
    struct timespec now = { 0 };

    if (!((Image *)context)->timeless) {
        clock_gettime(CLOCK_REALTIME, &now);
    }
    return time_from_host(now);
}

/* Private memory that shows a file, or zeros for descriptor -1 */
static void *map_memory(void *address, uint64_t size, int descriptor,
                        const char *file)
{
    int flags = MAP_PRIVATE | MAP_NORESERVE | (address ? MAP_FIXED : 0) |
                (descriptor < 0 ? MAP_ANONYMOUS : 0);
    void *memory =
        mmap(address, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);

    if (memory == MAP_FAILED) {
        fail_with_errno(file);
    }
    return memory;
}

static DiskDevice image_device(Image *image, const char *file, uint64_t size)
{
    image->memory = map_memory(NULL, size, -1, file);
    return (DiskDevice){
        .context = image,
        .size = size,
        .read = memory_read,
        .write = memory_write,
        .clear = memory_clear,
        .now = image_now,
    };
}

void image_format(Image *image, const char *file, uint64_t capacity)
{
    DiskDevice device = image_device(image, file, capacity);

    require(disk_format(&device, CACHE_BLOCKS, &image->disk), file);
}

static DiskSuperblock check_file(int descriptor, const struct stat *status,
                                 const char *file)
{
    if (!S_ISREG(status->st_mode)) {
        fail(file, "not a Skerry disk, nor any regular file");
    }

    size_t mapped = max_u64(status->st_size, 1);
    DiskSuperblock *bytes = map_memory(NULL, mapped, descriptor, file);
    DiskReport report = disk_check(bytes, status->st_size);

    if (report.verdict != DISK_SOUND) {
        fail(file, report.text);
    }

    DiskSuperblock superblock = *bytes;

    munmap(bytes, mapped);
    return superblock;
}

void image_open(Image *image, const char *file, uint64_t capacity)
{
    /* Opening a FIFO by mistake must not wait for a writer. */
    int descriptor = open(file, O_RDONLY | O_NONBLOCK);

    if (descriptor < 0 || fstat(descriptor, &image->file) < 0) {
        fail_with_errno(file);
    }

    DiskSuperblock superblock = check_file(descriptor, &image->file, file);
    uint64_t size = superblock.length * DISK_BLOCK_SIZE;

    capacity = capacity ? capacity : superblock.capacity * DISK_BLOCK_SIZE;
    if (size > capacity) {
        fail(file, text_format("its content needs %" PRIu64 " KiB, but the "
                               "volume has room for %" PRIu64 " KiB",
                               size / 1024, capacity / 1024));
    }

    DiskDevice device = image_device(image, file, capacity);

    map_memory(image->memory, size, descriptor, file);
    close(descriptor);
    require(disk_mount(&device, CACHE_BLOCKS, &image->disk), file);
}

bool image_is_file(const Image *image, const struct stat *status)
{
    return status->st_dev == image->file.st_dev &&
           status->st_ino == image->file.st_ino;
}

static Status write_piece(void *context, uint64_t offset, const void *data,
                          size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(*(int *)context, (const char *)data + done,
                               size - done, (off_t)(offset + done));

        if (count < 0) {
            return ERR_IO;
        }
        done += count;
    }
    return ERR_NONE;
}

/*
 * Gives the file the mode of the one that it replaces, or a new file's. It is
 * synchronised unless it is a mere copy, which a boot should not wait for.
 */
static bool write_file(Image *image, int descriptor, const char *target,
                       bool may_replace)
{
    struct stat old;
    bool replaces = stat(target, &old) == 0;
    bool is_copy = may_replace && !replaces;
    mode_t mask = umask(0);
    uint64_t length;

    umask(mask);
    return disk_save(image->disk, write_piece, &descriptor, &length) ==
               ERR_NONE &&
           fchmod(descriptor, replaces ? old.st_mode : 0666 & ~mask) == 0 &&
           (is_copy || fsync(descriptor) == 0) && close(descriptor) == 0;
}

void image_save(Image *image, const char *file, bool may_replace)
{
    char *resolved = realpath(file, NULL);
    const char *target = resolved ? resolved : file;
    struct stat old;

    if (stat(target, &old) == 0 && !S_ISREG(old.st_mode)) {
        fail(file, "not a regular file");
    }

    char *temporary = path_temporary(target);
    int descriptor = mkstemp(temporary);

    if (descriptor < 0) {
        fail_with_errno(file);
    }

    bool saved = write_file(image, descriptor, target, may_replace) &&
                 (may_replace ? rename : link)(temporary, target) == 0;
    int cause = errno;

    if (!saved || !may_replace) {
        unlink(temporary);
    }
    if (!saved) {
        fail(file, strerror(cause));
    }
    free(temporary);
    free(resolved);
}
