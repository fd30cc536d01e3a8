/*
 * What victims share with survivors: a file, a pipe and a lock
 *
 * Every job writes numbered entries to both. Whenever it is killed, no entry is
 * torn or doubled, none that was written is lost, and its lock comes free.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <sys/file.h>
#include <unistd.h>

#include "tests/guest/mixed/mixed.h"

#define NAME "/tmp/mixed-journal"
#define MOST_WRITERS 32
#define MOST_ENTRIES 4

typedef struct Entry {
    uint16_t writer;
    uint16_t number;
    uint32_t size;
    char letters[PIPE_BUF - sizeof(uint64_t)];
} Entry;

#define HEADER_SIZE offsetof(Entry, letters)

static struct {
    _Atomic unsigned writers;
    _Atomic unsigned lock_holder;
    _Atomic unsigned written[MOST_WRITERS];
} * shared;

static int common_file;
static int common_pipe;
static pid_t pipe_reader;
static Entry entry;

/* A writer that was killed may have written one more than it has counted. */
static void check_entries(int fd)
{
    unsigned seen[MOST_WRITERS] = { 0 };
    size_t size;

    while ((size = read_all(fd, (char *)&entry, HEADER_SIZE)) > 0) {
        CHECK_EQUAL(size, HEADER_SIZE);
        CHECK(entry.writer < MOST_WRITERS);
        CHECK(entry.size <= sizeof(entry.letters));
        CHECK_EQUAL(entry.number, seen[entry.writer]++);
        CHECK_EQUAL(read_all(fd, entry.letters, entry.size), entry.size);
        CHECK(has_letters(entry.letters, entry.size,
                          entry.writer + entry.number));
    }
    for (unsigned i = 0; i < MOST_WRITERS; i++) {
        CHECK(seen[i] - shared->written[i] <= 1);
    }
}

static int open_file(int flags)
{
    int fd = open(NAME, O_RDWR | O_APPEND | O_CLOEXEC | flags, 0600);

    CHECK(fd >= 0);
    return fd;
}

void journal_open(void)
{
    int ends[2];

    shared = map_shared(sizeof(*shared));
    CHECK_EQUAL(pipe2(ends, O_CLOEXEC), 0);
    pipe_reader = fork_checked();
    if (pipe_reader == 0) {
        close(ends[1]);
        check_entries(ends[0]);
        _exit(0);
    }
    close(ends[0]);
    common_pipe = ends[1];
    common_file = open_file(O_CREAT | O_EXCL);
}

static void write_entry(unsigned writer, int file)
{
    entry.writer = writer;
    entry.number = shared->written[writer];
    entry.size = random_duration(sizeof(entry.letters));
    fill_letters(entry.letters, entry.size, writer + entry.number);

    size_t size = HEADER_SIZE + entry.size;

    CHECK_EQUAL(write(file, &entry, size), size);
    CHECK_EQUAL(write(common_pipe, &entry, size), size);
    shared->written[writer]++;
}

void journal_write(void)
{
    unsigned writer = shared->writers++;
    int own_file = open_file(0);
    bool locks = random_below(2);

    CHECK(writer < MOST_WRITERS);
    if (locks) {
        CHECK_EQUAL(flock(own_file, LOCK_EX), 0);
        shared->lock_holder = writer;
    }
    for (unsigned left = 1 + random_below(MOST_ENTRIES); left > 0; left--) {
        write_entry(writer, random_below(2) ? own_file : common_file);
        dawdle();
    }
    CHECK(!locks || shared->lock_holder == writer);
    CHECK_EQUAL(close(own_file), 0);
}

void journal_check(void)
{
    CHECK_EQUAL(close(common_pipe), 0);
    CHECK_EQUAL(status_of(pipe_reader), 0);
    CHECK_EQUAL(lseek(common_file, 0, SEEK_SET), 0);
    check_entries(common_file);
    CHECK_EQUAL(unlink(NAME), 0);
}
