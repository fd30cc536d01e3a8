/*
 * grow-files CASE N: counts the instructions of work on N blocks, entries of a
 * directory, extents or open files
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/bench/expect.h"
#include "tests/bench/growth.h"

#define BLOCK 4096L

static int file;
static long block[BLOCK / sizeof(long)];

/* Entries */

/* Lasts until the next call. Formatting with stdio would hide the server. */
static char *name_of(char prefix, long number)
{
    static char name[sizeof("a000000")];

    name[0] = prefix;
    for (size_t at = sizeof(name) - 2; at > 0; at--, number /= 10) {
        name[at] = (char)('0' + number % 10);
    }
    return name;
}

static void create_entries(void)
{
    for (long i = 0; i < count; i++) {
        expect(close(creat(name_of('a', i), 0644)) == 0, "creating");
    }
}

static void find_entries(void)
{
    struct stat status;

    for (long i = 0; i < count; i++) {
        expect(stat(name_of('a', scattered(i)), &status) == 0, "finding");
    }
}

static void list_entries(void)
{
    DIR *directory = opendir(".");
    const struct dirent *entry;
    long listed = 0;

    expect(directory, "opening the directory");
    while ((entry = readdir(directory))) {
        listed += entry->d_name[0] == 'a';
    }
    expect(listed == count && closedir(directory) == 0, "listing");
}

static void rename_entries(void)
{
    char old[sizeof("a000000")];

    for (long i = 0; i < count; i++) {
        memcpy(old, name_of('a', scattered(i)), sizeof(old));
        expect(rename(old, name_of('b', i)) == 0, "renaming");
    }
}

static void remove_entries(void)
{
    for (long i = 0; i < count; i++) {
        expect(unlink(name_of('a', scattered(i))) == 0, "removing");
    }
}

static void create_directories(void)
{
    for (long i = 0; i < count; i++) {
        expect(mkdir(name_of('a', i), 0755) == 0, "making a directory");
    }
}

/* A directory's path is found from below, and its parent has many entries. */
static void enter_directories(void)
{
    char path[64];

    for (long i = 0; i < count; i++) {
        const char *name = name_of('a', scattered(i));

        expect(chdir(name) == 0 && getcwd(path, sizeof(path)) &&
                   strcmp(strrchr(path, '/') + 1, name) == 0 &&
                   chdir("..") == 0,
               "entering a directory");
    }
}

/* Blocks and extents. Each block of `file` starts with its own number. */

static int create(const char *name)
{
    int created = open(name, O_RDWR | O_CREAT | O_TRUNC, 0644);

    expect(created >= 0, "creating");
    return created;
}

static void write_block(int to, long number)
{
    block[0] = number;
    expect(pwrite(to, block, BLOCK, number * BLOCK) == BLOCK, "writing");
}

static void append_blocks(void)
{
    file = create("file");
    for (long i = 0; i < count; i++) {
        write_block(file, i);
    }
}

static void read_blocks(void)
{
    for (long i = 0; i < count; i++) {
        long number = scattered(i);

        expect(lseek(file, number * BLOCK, SEEK_SET) >= 0 &&
                   read(file, block, BLOCK) == BLOCK && block[0] == number,
               "reading");
    }
}

static void map_blocks(void)
{
    const char *pages =
        mmap(NULL, count * BLOCK, PROT_READ, MAP_SHARED, file, 0);

    expect(pages != MAP_FAILED, "mapping");
    for (long i = 0; i < count; i++) {
        expect(*(const long *)(pages + i * BLOCK) == i, "reading a page");
    }
    expect(munmap((void *)pages, count * BLOCK) == 0, "unmapping");
}

static void truncate_blocks(void)
{
    for (long left = count - 1; left >= 0; left--) {
        expect(ftruncate(file, left * BLOCK) == 0, "truncating");
    }
}

static void remove_file(void)
{
    expect(close(file) == 0 && unlink("file") == 0, "removing");
}

static void use_large_file(void)
{
    append_blocks();
    read_blocks();
    remove_file();
}

/* Two files take blocks in turns, and in no order, so each is an extent. */
static void scatter_blocks(void)
{
    int other = create("other");

    file = create("file");
    for (long i = 0; i < count; i++) {
        expect(posix_fallocate(other, i * BLOCK, BLOCK) == 0 &&
                   posix_fallocate(file, scattered(i) * BLOCK, BLOCK) == 0,
               "allocating");
        write_block(file, scattered(i));
    }
}

/* Leaves every other block free, and none after them. */
static void fragment_space(void)
{
    scatter_blocks();

    int rest = create("rest");

    for (long end = 0, step = 1L << 30; step >= BLOCK; step /= 2) {
        end += posix_fallocate(rest, end, step) == 0 ? step : 0;
    }
    remove_file();
}

static void precede_blocks(void)
{
    int low = create("low");

    write_block(low, 0);
    expect(close(low) == 0, "closing");
    append_blocks();
}

/* The lowest block becomes free again and again. The next is past the file. */
static void reuse_low_block(void)
{
    for (long i = 0; i < count / 10; i++) {
        int low = create("low");
        int high = create("high");

        expect(posix_fallocate(low, 0, BLOCK) == 0 &&
                   posix_fallocate(high, 0, BLOCK) == 0 && close(low) == 0 &&
                   close(high) == 0,
               "allocating");
    }
}

/* Each of them holds a reservation until it is closed. */
static void write_open_files(void)
{
    int first = create("first");

    for (long i = 1; i <= count; i++) {
        expect(create(name_of('a', i)) == first + i, "opening");
        write_block(first + (int)i, 0);
    }
    for (long i = 1; i <= count; i++) {
        expect(close(first + (int)i) == 0, "closing");
    }
}

const GrowthCase growth_cases[] = {
    { "file-size", NULL, use_large_file },
    { "create-entries", NULL, create_entries },
    { "find-entries", create_entries, find_entries },
    { "list-entries", create_entries, list_entries },
    { "rename-entries", create_entries, rename_entries },
    { "remove-entries", create_entries, remove_entries },
    { "enter-directories", create_directories, enter_directories },
    { "scatter-extents", NULL, scatter_blocks },
    { "append-extents", fragment_space, append_blocks },
    { "read-extents", scatter_blocks, read_blocks },
    { "map-extents", scatter_blocks, map_blocks },
    { "truncate-extents", scatter_blocks, truncate_blocks },
    { "remove-extents", scatter_blocks, remove_file },
    { "reuse-blocks", precede_blocks, reuse_low_block },
    { "open-files", NULL, write_open_files },
    { NULL },
};
