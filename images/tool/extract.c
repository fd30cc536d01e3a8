/*
 * Copying files out of an image
 *
 * Nothing is written outside the destination: the check has ruled out names
 * with slashes and "..", every directory below the destination is seen to be a
 * real one, and a file is put in place by a call that follows no link.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "images/tool/commands.h"
#include "images/tool/text.h"
#include "images/tool/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Set-user-ID and its like would lend the user's rights to a guest's file. */
#define KEPT_MODE_BITS 0777

/* A file with several names, and where the first of them went */
typedef struct Extracted {
    uint64_t number;
    char *host;
} Extracted;

typedef struct Extraction {
    const Image *image;
    void *extracted; /* for tsearch */
    bool failed;
} Extraction;

static int compare_extracted(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(((const Extracted *)a)->number));
}

static void extracted_free(void *record)
{
    free(((Extracted *)record)->host);
    free(record);
}

static void extracted_record(Extraction *extraction, uint64_t number,
                             const char *host)
{
    Extracted *record = malloc(sizeof(*record));

    if (record) {
        *record = (Extracted){ number, text_format("%s", host) };
    }
    if (!record ||
        !tsearch(record, &extraction->extracted, compare_extracted)) {
        fail_with_errno(host);
    }
}

/* The functions that return a bool leave the cause of a failure in errno. */

static bool write_all(int descriptor, const void *data, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        ssize_t count =
            write(descriptor, (const char *)data + done, size - done);

        if (count < 0) {
            return false;
        }
        done += count;
    }
    return true;
}

static bool write_hole(int descriptor, uint64_t offset, uint64_t size)
{
    static const char zeros[DISK_BLOCK_SIZE];
    struct stat status;
    bool written = fstat(descriptor, &status) == 0;

    if (written && S_ISREG(status.st_mode)) {
        return ftruncate(descriptor, (off_t)(offset + size)) == 0 &&
               lseek(descriptor, 0, SEEK_END) >= 0;
    }
    for (uint64_t done = 0; written && done < size; done += sizeof(zeros)) {
        written =
            write_all(descriptor, zeros, min_u64(size - done, sizeof(zeros)));
    }
    return written;
}

/* Closes the descriptor, which may be the -1 of a failed open. */
static bool write_data(const Image *image, uint64_t number, int descriptor)
{
    bool written = descriptor >= 0;
    DiskRange range;

    for (uint64_t offset = 0; written; offset += range.size) {
        require(disk_map(image->disk, number, offset, &range),
                image->mount_point);
        if (range.size == 0) {
            break;
        }
        written = range.address == DISK_HOLE
                      ? write_hole(descriptor, offset, range.size)
                      : write_all(descriptor, image->memory + range.address,
                                  range.size);
    }
    return descriptor >= 0 && close(descriptor) == 0 && written;
}

static bool keep_attributes(const DiskInode *inode, const char *host)
{
    struct timespec times[] = {
        { .tv_nsec = UTIME_OMIT },
        time_to_host(inode->modified),
    };

    if (S_ISLNK(inode->mode)) {
        times[1].tv_nsec = GUEST_LINK_MARK; /* see meson.build */
    } else if (chmod(host, inode->mode & KEPT_MODE_BITS) != 0) {
        return false;
    }
    return utimensat(AT_FDCWD, host, times, AT_SYMLINK_NOFOLLOW) == 0;
}

/* An older file stays until the new one is whole. This frees `temporary`. */
static bool put_in_place(char *temporary, bool is_ours, bool is_whole,
                         const char *host)
{
    bool done = is_whole && rename(temporary, host) == 0;
    int cause = errno;

    if (!done && is_ours) {
        unlink(temporary);
    }
    free(temporary);
    errno = cause;
    return done;
}

static bool extract_data(const Image *image, uint64_t number, const char *host)
{
    DiskInode inode = walk_stat(image, number);
    char *temporary = path_temporary(host);
    int descriptor = mkstemp(temporary);

    return put_in_place(temporary, descriptor >= 0,
                        write_data(image, number, descriptor) &&
                            keep_attributes(&inode, temporary),
                        host);
}

/* `make` is link or symlink. */
static bool extract_link(int (*make)(const char *, const char *),
                         const char *target, const char *host)
{
    char *temporary = path_temporary(host);
    int descriptor = mkstemp(temporary);

    return put_in_place(temporary, descriptor >= 0,
                        descriptor >= 0 && close(descriptor) == 0 &&
                            unlink(temporary) == 0 &&
                            make(target, temporary) == 0,
                        host);
}

static bool extract_file(Extraction *extraction, uint64_t number,
                         const char *host)
{
    Extracted key = { .number = number };
    Extracted **first = tfind(&key, &extraction->extracted, compare_extracted);

    /* Where the host allows no link, a copy will do. */
    if (first && extract_link(link, (*first)->host, host)) {
        return true;
    }
    if (!extract_data(extraction->image, number, host)) {
        return false;
    }
    if (!first && walk_stat(extraction->image, number).links > 1) {
        extracted_record(extraction, number, host);
    }
    return true;
}

static bool extract_symlink(const Image *image, uint64_t number,
                            const char *host)
{
    DiskInode inode = walk_stat(image, number);
    char target[DISK_MAX_TARGET + 1];
    size_t length;

    require(disk_readlink(image->disk, number, target, &length), host);
    return extract_link(symlink, target, host) && keep_attributes(&inode, host);
}

static bool make_real_directory(const char *host)
{
    struct stat status;

    if (lstat(host, &status) < 0) {
        return mkdir(host, S_IRWXU) == 0;
    }
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}

static void note_result(Extraction *extraction, bool done, const char *host)
{
    if (!done) {
        complain(host, strerror(errno));
        extraction->failed = true;
    }
}

/* `status_of` is stat if a link at `host` will be followed, else lstat. */
static bool refuse_own_file(Extraction *extraction, const char *host,
                            int (*status_of)(const char *, struct stat *))
{
    struct stat status;

    if (status_of(host, &status) < 0 ||
        !image_is_file(extraction->image, &status)) {
        return false;
    }
    complain(host, "the disk file itself, not overwritten");
    extraction->failed = true;
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): the host's PATH_MAX bounds the depth. */

static void extract_children(Extraction *extraction, uint64_t directory,
                             const char *host);

static bool extract_inode(Extraction *extraction, uint64_t number,
                          const char *host)
{
    DiskInode inode = walk_stat(extraction->image, number);

    if (refuse_own_file(extraction, host, lstat)) {
        return true;
    }
    if (S_ISREG(inode.mode)) {
        return extract_file(extraction, number, host);
    }
    if (S_ISLNK(inode.mode)) {
        return extract_symlink(extraction->image, number, host);
    }
    if (!S_ISDIR(inode.mode)) {
        complain(host, "a special file, left out");
        return true;
    }
    if (!make_real_directory(host)) {
        return false;
    }
    extract_children(extraction, number, host);
    return keep_attributes(&inode, host);
}

static void extract_children(Extraction *extraction, uint64_t directory,
                             const char *host)
{
    size_t count;
    DiskListing *entries = walk_entries(extraction->image, directory, &count);

    for (size_t index = 0; index < count; index++) {
        char *child = path_join(host, entries[index].name);

        note_result(extraction,
                    extract_inode(extraction, entries[index].inode, child),
                    child);
        free(child);
    }
    free(entries);
}

/* NOLINTEND(misc-no-recursion) */

/* Makes the directories that are followed by a slash and then a name. */
static void make_parents(const char *host)
{
    for (size_t end = 1; end < strlen(host); end++) {
        if (host[end] == '/' && host[end + strspn(host + end, "/")]) {
            char *parent = text_format("%.*s", (int)end, host);

            /* If it matters, the next step fails and names the cause. */
            mkdir(parent, 0777);
            free(parent);
        }
    }
}

/* The user has named `host`, so it may be a link, a pipe or a device. */
static void extract_to(Extraction *extraction, uint64_t number,
                       const char *name, const char *host)
{
    uint32_t mode = walk_stat(extraction->image, number).mode;
    struct stat status;
    bool is_directory = stat(host, &status) == 0 && S_ISDIR(status.st_mode);

    if (refuse_own_file(extraction, host, stat)) {
        return;
    }
    make_parents(host);
    if (S_ISDIR(mode) && is_directory) {
        extract_children(extraction, number, host);
    } else if (!S_ISDIR(mode) && (is_directory || !*path_last(host))) {
        char *inside = path_join(host, name);

        make_parents(inside);
        note_result(extraction, extract_inode(extraction, number, inside),
                    inside);
        free(inside);
    } else if (S_ISREG(mode) && lstat(host, &status) == 0 &&
               !S_ISREG(status.st_mode)) {
        int descriptor = open(host, O_WRONLY | O_TRUNC);

        note_result(extraction,
                    write_data(extraction->image, number, descriptor), host);
    } else {
        note_result(extraction, extract_inode(extraction, number, host), host);
    }
}

bool extract_path(const Image *image, const char *path, const char *host)
{
    Extraction extraction = { .image = image };
    uint64_t number;
    Status status = walk_find(image, path, &number);

    if (status != ERR_NONE) {
        complain(path, status_text(status));
        return false;
    }
    extract_to(&extraction, number, path_last(path), host);
    tdestroy(extraction.extracted, extracted_free);
    return !extraction.failed;
}
