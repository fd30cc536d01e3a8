/*
 * Copying the host's files into an image
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "images/tool/add.h"

#include "images/tool/commands.h"
#include "images/tool/text.h"
#include "images/tool/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECTOR_SIZE 512 /* the unit of st_blocks */

/* A file of the host, and the path in the image that it is bound for */
typedef struct Source {
    const char *host;
    const char *path;
    struct stat status;
} Source;

/* A file with several names, which the later ones can link to */
typedef struct Added {
    uint64_t identity[2];
    uint64_t number;
} Added;

static void *added_files; /* for tsearch */

static int compare_added(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(((const Added *)a)->identity));
}

static Added *added_record(const Source *source)
{
    Added key = { { source->status.st_dev, source->status.st_ino }, 0 };
    Added **found = tsearch(&key, &added_files, compare_added);

    if (found && *found == &key) {
        *found = malloc(sizeof(key));
        if (*found) {
            **found = key;
        }
    }
    if (!found || !*found) {
        fail_with_errno(source->host);
    }
    return *found;
}

void make_way(const Image *image, DiskName name, const char *path)
{
    uint64_t orphan = 0;
    Status status = disk_unlink(image->disk, name, &orphan);

    if (status != ERR_NOT_FOUND) {
        require(status, path);
    }
    if (orphan) {
        require(disk_destroy(image->disk, orphan), path);
    }
}

/* Copies from the descriptor's position, `offset`, up to `end` or its end. */
static off_t copy_range(const Image *image, const Source *source,
                        int descriptor, uint64_t number, off_t offset,
                        off_t end)
{
    static char buffer[DISK_APPEND_SIZE];
    size_t done;

    do {
        ssize_t count =
            read(descriptor, buffer, min_u64(sizeof(buffer), end - offset));

        if (count < 0) {
            fail_with_errno(source->host);
        }
        require(disk_write(image->disk, number, offset, buffer, count, &done),
                source->path);
        offset += count;
    } while (done > 0);
    return offset;
}

static void copy_around_holes(const Image *image, const Source *source,
                              int descriptor, uint64_t number)
{
    off_t start = lseek(descriptor, 0, SEEK_DATA);

    while (start >= 0) {
        off_t end = lseek(descriptor, start, SEEK_HOLE);

        if (end < 0 || lseek(descriptor, start, SEEK_SET) < 0) {
            fail_with_errno(source->host);
        }
        copy_range(image, source, descriptor, number, start, end);
        start = lseek(descriptor, end, SEEK_DATA);
    }
    if (errno != ENXIO) {
        fail_with_errno(source->host);
    }
    require(disk_truncate(image->disk, number, source->status.st_size),
            source->path);
}

static uint64_t add_data(const Image *image, const Source *source,
                         DiskName name)
{
    const struct stat *status = &source->status;
    uint32_t mode = DISK_TYPE_FILE | (status->st_mode & DISK_PERMISSION_MASK);
    int descriptor = open(source->host, O_RDONLY);
    uint64_t number;

    if (descriptor < 0) {
        fail_with_errno(source->host);
    }
    require(disk_create(image->disk, name, mode, 0, &number), source->path);
    if (S_ISREG(status->st_mode) &&
        status->st_blocks < status->st_size / SECTOR_SIZE) {
        copy_around_holes(image, source, descriptor, number);
    } else {
        copy_range(image, source, descriptor, number, 0, INT64_MAX);
    }
    close(descriptor);
    return number;
}

static uint64_t add_symlink(const Image *image, const Source *source,
                            DiskName name)
{
    char target[DISK_MAX_TARGET + 1];
    ssize_t length = readlink(source->host, target, sizeof(target));
    uint64_t number;

    if (length < 0) {
        fail_with_errno(source->host);
    }
    require(disk_symlink(image->disk, name, target, length, &number),
            source->path);
    return number;
}

static void keep_attributes(const Image *image, const Source *source,
                            uint64_t number)
{
    DiskInode values = {
        .mode = source->status.st_mode,
        .modified = time_from_host(source->status.st_mtim),
    };

    require(disk_set(image->disk, number, DISK_SET_MODE | DISK_SET_MODIFIED,
                     &values),
            source->path);
}

static void add_file(const Image *image, const Source *source, DiskName name)
{
    Added *added = source->status.st_nlink > 1 ? added_record(source) : NULL;

    make_way(image, name, source->path);

    /* The earlier copy may have been replaced since. */
    if (added && disk_link(image->disk, name, added->number) == ERR_NONE) {
        return;
    }

    uint64_t number = S_ISLNK(source->status.st_mode)
                          ? add_symlink(image, source, name)
                          : add_data(image, source, name);

    keep_attributes(image, source, number);
    if (added) {
        added->number = number;
    }
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* NOLINTBEGIN(misc-no-recursion): the host's PATH_MAX bounds the depth. */

static void add_children(const Image *image, const Source *source,
                         uint64_t directory);

static void add_directory(const Image *image, const Source *source,
                          DiskName name)
{
    uint64_t number;

    if (disk_lookup(image->disk, name, &number) != ERR_NONE) {
        require(disk_create(image->disk, name, DISK_TYPE_DIRECTORY, 0, &number),
                source->path);
    } else if (!S_ISDIR(walk_stat(image, number).mode)) {
        require(ERR_NOT_DIRECTORY, source->path);
    }
    add_children(image, source, number);
    keep_attributes(image, source, number);
}

static void add_child(const Image *image, const Source *parent, DiskName name)
{
    char *host = path_join(parent->host, name.text);
    char *path = path_join(parent->path, name.text);
    Source source = { .host = host, .path = path };

    if (lstat(host, &source.status) < 0) {
        fail_with_errno(host);
    }
    if (image_is_file(image, &source.status)) {
        complain(host, "the disk file itself, left out");
    } else if (S_ISDIR(source.status.st_mode)) {
        add_directory(image, &source, name);
    } else if (S_ISREG(source.status.st_mode) ||
               S_ISLNK(source.status.st_mode)) {
        add_file(image, &source, name);
    } else {
        fail(host, "not a file, a directory or a symbolic link");
    }
    free(host);
    free(path);
}

static void add_children(const Image *image, const Source *source,
                         uint64_t directory)
{
    struct dirent **entries;
    int count = scandir(source->host, &entries, is_child, alphasort);

    if (count < 0) {
        fail_with_errno(source->host);
    }
    for (int index = 0; index < count; index++) {
        const char *text = entries[index]->d_name;

        add_child(image, source, (DiskName){ directory, text, strlen(text) });
        free(entries[index]);
    }
    free(entries);
}

/* NOLINTEND(misc-no-recursion) */

/* A directory that was there before, such as the root, keeps its mode. */
static void add_tree(const Image *image, const Source *source)
{
    bool existed = walk_is_directory(image, source->path);
    uint64_t number;

    require(walk_make(image, source->path, &number), source->path);
    add_children(image, source, number);
    if (!existed) {
        keep_attributes(image, source, number);
    }
}

static Source source_at(const char *host, const char *path)
{
    Source source = { .host = host, .path = path };

    if (stat(host, &source.status) < 0) {
        fail_with_errno(host);
    }
    return source;
}

void add_path(const Image *image, const char *host, const char *path)
{
    Source source = source_at(host, path);
    char *inside = NULL;
    DiskName name;

    if (S_ISDIR(source.status.st_mode)) {
        add_tree(image, &source);
        return;
    }
    if (!*path_last(path) || walk_is_directory(image, path)) {
        inside = path_join(path, path_last(host));
        source.path = inside;
    }
    require(walk_make_parents(image, source.path, &name), source.path);
    add_file(image, &source, name);
    free(inside);
}

void add_contents(const Image *image, const char *host, const char *path,
                  DiskName name)
{
    Source source = source_at(host, path);

    source.status.st_mode = source.status.st_mode & S_IXUSR ? 0755 : 0644;
    add_data(image, &source, name);
}
