/*
 * The file protocol by hand, as an accelerator or a faulty client speaks it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/file/raw.h"

Status raw_delegate(Raw *raw, Selector capability, uint32_t number)
{
    FileDelegation delegation = { number };
    SyscallData data = { .request = &delegation,
                         .request_size = sizeof(delegation) };

    return session_delegate(&raw->session, capability, 1, &data);
}

static void raw_add_endpoint(Raw *raw)
{
    CHECK_OK(endpoint_reserve(&raw->endpoint));
    CHECK_OK(selector_allocate(1, &raw->capability));
    CHECK_OK(SYSCALL(derive_endpoint, .destination = raw->capability,
                     .vpe = SEL_VPE, .endpoint = raw->endpoint));
    CHECK_OK(raw_delegate(raw, raw->capability, 0));
}

void raw_open(Raw *raw, const char *service)
{
    CHECK_OK(session_open(&raw->session, service, NULL));
    raw_add_endpoint(raw);
}

static Status obtain_clone(const Raw *source, const void *request, size_t size,
                           Session *clone)
{
    SyscallData data = { .request = request, .request_size = size };
    Selector first;

    CHECK_OK(selector_allocate(SESSION_CAPS, &first));
    *clone = session_at(first);
    return session_obtain(&source->session, SEL_VPE, first, SESSION_CAPS,
                          &data);
}

void raw_clone(Raw *raw, const Raw *source, FileClone request)
{
    CHECK_OK(obtain_clone(source, &request, sizeof(request), &raw->session));
    raw_add_endpoint(raw);
}

Status raw_try_clone(const Raw *source, const void *request, size_t size)
{
    Session clone;
    Status status = obtain_clone(source, request, size, &clone);

    session_close(&clone);
    return status;
}

void raw_close(Raw *raw)
{
    session_close(&raw->session);
    selector_free(raw->capability, 1);
    endpoint_release(raw->endpoint);
}

Status raw_send(Raw *raw, FileRequest request, const void *data, size_t size)
{
    static struct {
        FileRequest header;
        char data[2 * FILE_PATH_SIZE];
    } message;
    static struct {
        FileReply header;
        char data[FILE_MAX_DATA];
    } reply;
    size_t reply_size;

    message.header = request;
    memcpy(message.data, data, size);
    CHECK_OK(send_gate_call(&raw->session.gate, &message,
                            sizeof(request) + size, &reply, sizeof(reply),
                            &reply_size));
    CHECK(reply_size >= sizeof(FileReply));
    raw->reply = reply.header;
    memcpy(raw->result, reply.data, reply_size - sizeof(FileReply));
    return (Status)raw->reply.status;
}

Status raw_call(Raw *raw, FileRequest request)
{
    return raw_send(raw, request, "", 0);
}

Status raw_path(Raw *raw, FileRequest request, const char *path)
{
    return raw_send(raw, request, path, strlen(path) + 1);
}

uint32_t raw_open_file(Raw *raw, const char *path, unsigned flags)
{
    FileRequest request = { FILE_OPEN, .handle = FILE_ROOT, .argument = flags };

    CHECK_OK(raw_path(raw, request, path));
    return raw->reply.value;
}

Status raw_next(Raw *raw, FileOperation operation, uint32_t handle)
{
    return raw_call(raw, (FileRequest){ operation, .handle = handle });
}

Status raw_commit(Raw *raw, uint32_t handle, uint64_t used)
{
    return raw_call(
        raw, (FileRequest){ FILE_COMMIT, .handle = handle, .used = used });
}

Status raw_put(const Raw *raw, const char *text)
{
    return dtu_write(raw->endpoint, raw->reply.offset, text, strlen(text));
}

const char *raw_get(const Raw *raw, size_t size)
{
    static char text[64];

    CHECK(size < sizeof(text));
    CHECK_OK(dtu_read(raw->endpoint, raw->reply.offset, text, size));
    text[size] = '\0';
    return text;
}

void pending_send(Pending *pending, Raw *raw, FileRequest request)
{
    pending->request = (Request){ .reply = &pending->reply,
                                  .capacity = sizeof(pending->reply) };
    CHECK_OK(request_send(&pending->request, &raw->session.gate, &request,
                          sizeof(request)));
}

bool pending_waits(Pending *pending, Raw *raw)
{
    /* Requests are taken in order, and so are their replies. */
    CHECK_STATUS(raw_call(raw, (FileRequest){ 0 }), ERR_UNKNOWN_CALL);
    return !request_is_done(&pending->request);
}

Status pending_finish(Pending *pending, Raw *raw)
{
    CHECK_OK(request_wait(&pending->request));
    raw->reply = pending->reply;
    return (Status)pending->reply.status;
}
