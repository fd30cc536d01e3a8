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

typedef struct Ends {
    int reader;
    int writer;
} Ends;

Ends make_pipe(unsigned flags);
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

/* A session without the library, with one endpoint as its number 0 */
typedef struct Raw {
    Session session;
    unsigned endpoint;
    Selector capability;
    FileReply reply;
    _Alignas(8) char result[FILE_MAX_DATA];
} Raw;

void raw_open(Raw *raw, const char *service);
void raw_clone(Raw *raw, const Raw *source, FileClone request);
void raw_close(Raw *raw);
Status raw_delegate(Raw *raw, Selector capability, uint32_t number);
Status raw_try_clone(const Raw *source, const void *request, size_t size);

Status raw_call(Raw *raw, FileRequest request);
Status raw_send(Raw *raw, FileRequest request, const void *data, size_t size);
Status raw_path(Raw *raw, FileRequest request, const char *path);
uint32_t raw_open_file(Raw *raw, const char *path, unsigned flags);
Status raw_next(Raw *raw, FileOperation operation, uint32_t handle);
Status raw_commit(Raw *raw, uint32_t handle, uint64_t used);

/* Through the window of the last reply */
Status raw_put(const Raw *raw, const char *text);
const char *raw_get(const Raw *raw, size_t size);

/* A request that is left to wait */
typedef struct Pending {
    Request request;
    FileReply reply;
} Pending;

void pending_send(Pending *pending, Raw *raw, FileRequest request);

/* Whether it still waits, once the server has seen it */
bool pending_waits(Pending *pending, Raw *raw);
Status pending_finish(Pending *pending, Raw *raw);

#endif
