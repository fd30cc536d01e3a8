/*
 * The file protocol by hand, as an accelerator or a faulty client speaks it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_FILE_RAW_H
#define TESTS_GUEST_FILE_RAW_H

#include "tests/guest/file/support.h"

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
