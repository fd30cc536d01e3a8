/*
 * What the tests of files and pipes share
 *
 * The program must be granted "files" and "pipes", to speak the protocol
 * itself: `with files,pipes ./files`.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_FILE_SUPPORT_H
#define TESTS_GUEST_FILE_SUPPORT_H

#include <stdio.h>
#include <string.h>

#include "skerry/capability.h"
#include "skerry/dtu.h"
#include "skerry/pipe.h"
#include "skerry/session.h"
#include "skerry/vfs.h"
#include "tests/guest/ends.h"
#include "tests/guest/harness.h"

#define KIB UINT64_C(1024)
#define BLOCK (4 * KIB)

#define SCRATCH "/home/scratch"

/*
 * A case that starts in the empty directory SCRATCH. Its descriptors are closed
 * for it and the directory is removed. Then every block and inode must be free
 * again.
 */
#define FILE_TEST(name)            \
    static void name##_body(void); \
    TEST(name)                     \
    {                              \
        scratch_enter();           \
        name##_body();             \
        scratch_leave();           \
    }                              \
    static void name##_body(void)

void scratch_enter(void);
void scratch_leave(void);

/* These end the case if anything fails. */

int open_file(const char *path, unsigned flags);
int create_file(const char *path);
void make_file(const char *path, const char *text);
void make_directory(const char *path);
void put(int fd, const char *text);
uint64_t seek(int fd, int64_t offset, FileWhence whence);
FileInfo info_of(const char *path);
uint64_t free_blocks(void);

/* One read, as text. It lasts until the next. */
const char *get(int fd, size_t size);
const char *content_of(const char *path);

/* Bytes that differ with their position, and with the salt */
void put_pattern(int fd, unsigned salt, uint64_t position, size_t size);
void expect_pattern(int fd, unsigned salt, uint64_t position, size_t size);
void expect_zeros(int fd, size_t size);

Status try_open(const char *path, unsigned flags);
Status try_stat(const char *path);
Status try_rename(const char *from, const char *to);
Status try_link(const char *from, const char *to);
Status try_put(int fd, const char *text);
Status try_get(int fd);

/* Runs a clone. A NULL inheritance is INHERIT_ALL. */
void child_start(Vpe *child, const Inheritance *inheritance,
                 VpeFunction *function, void *argument);
void child_join(Vpe *child);
void child_run(const Inheritance *inheritance, VpeFunction *function,
               void *argument);

/* Lines of several writers, each of which can be told whole from torn */
#define RECORD_WRITERS 3
#define RECORD_COUNT 60

void put_records(int fd, unsigned writer);

/* Reads to the end, which must have every record whole, and in order. */
void expect_records(int fd);

#endif
