/*
 * Short ways to use files in a test, and the check that a test leaks no block
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/file/support.h"

#define FIRST_OWN_FD 3
#define SETTLE_LIMIT (10 * SECONDS)

static FileSpace space_before;
static uint8_t bytes[128 * KIB];

/*
 * The library keeps the endpoints that it has once needed. Have it take all it
 * may, so that the harness does not count them as a leak.
 */
__attribute__((constructor)) static void take_all_endpoints(void)
{
    int fds[FILE_MAX_ENDPOINTS] = { 0 };
    size_t done;

    for (size_t i = 0; i < LENGTH_OF(fds); i++) {
        if (vfs_open(VFS_CWD, "/etc/passwd", OPEN_READ, 0, &fds[i]) !=
                ERR_NONE ||
            file_read(fds[i], bytes, 1, &done) != ERR_NONE) {
            vpe_exit(1);
        }
    }
    for (size_t i = 0; i < LENGTH_OF(fds); i++) {
        (void)file_close(fds[i]);
    }
}

static FileSpace home_space(void)
{
    FileSpace space;

    CHECK_OK(vfs_space(VFS_CWD, "/home", &space));
    return space;
}

uint64_t free_blocks(void)
{
    return home_space().free_blocks;
}

/* NOLINTNEXTLINE(misc-no-recursion): the trees of the tests are shallow. */
static void remove_tree(int parent, const char *name)
{
    _Alignas(8) char entries[512];
    size_t size;
    int directory;

    if (vfs_unlink(parent, name) != ERR_IS_DIRECTORY) {
        return;
    }
    CHECK_OK(vfs_open(parent, name, OPEN_DIRECTORY, 0, &directory));
    do {
        CHECK_OK(file_list(directory, entries, sizeof(entries), &size));
        for (size_t at = 0; at < size;) {
            const FileEntry *entry = (const FileEntry *)(entries + at);

            if (strcmp(entry->name, ".") != 0 &&
                strcmp(entry->name, "..") != 0) {
                remove_tree(directory, entry->name);
            }
            at += entry->size;
        }
    } while (size > 0);
    CHECK_OK(file_close(directory));
    CHECK_OK(vfs_remove_directory(parent, name));
}

static void scratch_remove(void)
{
    for (int fd = FIRST_OWN_FD; fd < FILE_MAX_DESCRIPTORS; fd++) {
        (void)file_close(fd);
    }
    CHECK_OK(vfs_change_directory(VFS_CWD, "/home"));
    remove_tree(VFS_CWD, SCRATCH);
}

void scratch_enter(void)
{
    /* A case that failed has left it behind. */
    if (try_stat(SCRATCH) == ERR_NONE) {
        scratch_remove();
    }
    space_before = home_space();
    make_directory(SCRATCH);
    CHECK_OK(vfs_change_directory(VFS_CWD, SCRATCH));
}

/* The server hears of a closed session in its own time. */
void scratch_leave(void)
{
    scratch_remove();
    take_all_endpoints();
    for (uint64_t pause = 100 * MICROSECONDS;
         pause < SETTLE_LIMIT && home_space().inodes != space_before.inodes;
         pause *= 2) {
        (void)clock_sleep(pause);
    }
    CHECK_EQUAL(home_space().inodes, space_before.inodes);
    CHECK_EQUAL(free_blocks(), space_before.free_blocks);
}

/* Files */

int open_file(const char *path, unsigned flags)
{
    int fd;

    CHECK_OK(vfs_open(VFS_CWD, path, flags, 0666, &fd));
    return fd;
}

int create_file(const char *path)
{
    return open_file(path, OPEN_READ_WRITE | OPEN_CREATE | OPEN_EXCLUSIVE);
}

void make_file(const char *path, const char *text)
{
    int fd = create_file(path);

    put(fd, text);
    CHECK_OK(file_close(fd));
}

void make_directory(const char *path)
{
    CHECK_OK(vfs_make_directory(VFS_CWD, path, 0777));
}

static void put_bytes(int fd, const void *data, size_t size)
{
    size_t done;

    CHECK_OK(file_write(fd, data, size, &done));
    CHECK_EQUAL(done, size);
}

void put(int fd, const char *text)
{
    put_bytes(fd, text, strlen(text));
}

uint64_t seek(int fd, int64_t offset, FileWhence whence)
{
    uint64_t position;

    CHECK_OK(file_seek(fd, offset, whence, &position));
    return position;
}

FileInfo info_of(const char *path)
{
    FileInfo info;

    CHECK_OK(vfs_stat(VFS_CWD, path, VFS_NO_FOLLOW, &info));
    return info;
}

const char *get(int fd, size_t size)
{
    static char text[BLOCK];
    size_t done;

    CHECK(size < sizeof(text));
    CHECK_OK(file_read(fd, text, size, &done));
    text[done] = '\0';
    return text;
}

const char *content_of(const char *path)
{
    int fd = open_file(path, OPEN_READ);
    const char *text = get(fd, BLOCK - 1);

    CHECK_OK(file_close(fd));
    return text;
}

static uint8_t pattern_at(unsigned salt, uint64_t position)
{
    return (position + (position >> 8) + (position >> 16) + salt) | 0x80;
}

void put_pattern(int fd, unsigned salt, uint64_t position, size_t size)
{
    CHECK(size <= sizeof(bytes));
    for (size_t i = 0; i < size; i++) {
        bytes[i] = pattern_at(salt, position + i);
    }
    put_bytes(fd, bytes, size);
}

static void get_bytes(int fd, size_t size)
{
    size_t done;

    CHECK(size <= sizeof(bytes));
    memset(bytes, '?', size);
    CHECK_OK(file_read(fd, bytes, size, &done));
    CHECK_EQUAL(done, size);
}

void expect_pattern(int fd, unsigned salt, uint64_t position, size_t size)
{
    get_bytes(fd, size);
    for (size_t i = 0; i < size; i++) {
        CHECK(bytes[i] == pattern_at(salt, position + i));
    }
}

void expect_zeros(int fd, size_t size)
{
    get_bytes(fd, size);
    for (size_t i = 0; i < size; i++) {
        CHECK(bytes[i] == 0);
    }
}

Status try_open(const char *path, unsigned flags)
{
    int fd;

    TRY(vfs_open(VFS_CWD, path, flags, 0666, &fd));
    return file_close(fd);
}

Status try_stat(const char *path)
{
    FileInfo info;

    return vfs_stat(VFS_CWD, path, VFS_FOLLOW, &info);
}

Status try_rename(const char *from, const char *to)
{
    return vfs_rename(VFS_CWD, from, VFS_CWD, to, true);
}

Status try_link(const char *from, const char *to)
{
    return vfs_link(VFS_CWD, from, VFS_NO_FOLLOW, VFS_CWD, to);
}

Status try_put(int fd, const char *text)
{
    size_t done;

    return file_write(fd, text, strlen(text), &done);
}

Status try_get(int fd)
{
    size_t done;

    return file_read(fd, bytes, 1, &done);
}

/* Children */

void child_start(Vpe *child, const Inheritance *inheritance,
                 VpeFunction *function, void *argument)
{
    static const Inheritance all = { .flags = INHERIT_ALL };

    CHECK_OK(vpe_create(child, "child", SEL_QUOTA, NULL));
    CHECK_OK(vfs_bequeath(child, inheritance ? inheritance : &all));
    CHECK_OK(vpe_run(child, function, argument));
}

void child_join(Vpe *child)
{
    CHECK_OK(vpe_wait(child));

    int status = vpe_exit_status(&child->info.exit);
    vpe_destroy(child);
    CHECK_EQUAL(status, 0);
}

void child_run(const Inheritance *inheritance, VpeFunction *function,
               void *argument)
{
    Vpe child;

    child_start(&child, inheritance, function, argument);
    child_join(&child);
}

/* Records: the writer, the number, and then the writer's letter */

static size_t record_size(unsigned writer, unsigned number)
{
    return 2 + (number * 911 + writer * 1777) % (PIPE_ATOMIC_SIZE - 1);
}

void put_records(int fd, unsigned writer)
{
    for (unsigned number = 0; number < RECORD_COUNT; number++) {
        size_t size = record_size(writer, number);

        memset(bytes, 'a' + (int)writer, size);
        bytes[0] = writer;
        bytes[1] = number;
        put_bytes(fd, bytes, size);
    }
}

void expect_records(int fd)
{
    unsigned counts[RECORD_WRITERS] = { 0 };

    for (unsigned i = 0; i < RECORD_WRITERS * RECORD_COUNT; i++) {
        get_bytes(fd, 2);

        unsigned writer = bytes[0];
        CHECK(writer < RECORD_WRITERS);
        CHECK_EQUAL(bytes[1], counts[writer]);

        size_t rest = record_size(writer, counts[writer]++) - 2;
        get_bytes(fd, rest);
        for (size_t at = 0; at < rest; at++) {
            CHECK(bytes[at] == 'a' + writer);
        }
    }
    CHECK_STRING(get(fd, 1), "");
}
