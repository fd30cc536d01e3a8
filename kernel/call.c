/*
 * System calls: taking one in and answering it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "call.h"
#include "revoke.h"
#include "semaphore.h"
#include "service.h"
#include "util/string.h"
#include "vpe.h"

static Status split_request(Call *call, size_t size, size_t arguments_size,
                            size_t max_data)
{
    if (size < arguments_size || size - arguments_size > max_data) {
        return ERR_MALFORMED;
    }
    call->data = (const uint8_t *)call->words + arguments_size;
    call->data_size = size - arguments_size;
    return ERR_NONE;
}

#define SYSCALL_CASE(NAME, name, Name, number, data, text)        \
    case SYSCALL_##NAME:                                          \
        TRY(split_request(call, size, sizeof(Name##Call), data)); \
        return sys_##name(call, (const Name##Call *)call->words);

static Status dispatch(Call *call, const MessageHeader *header)
{
    size_t size = header->size;

    if (size < sizeof(call->words[0])) {
        return ERR_MALFORMED;
    }
    memcpy(call->words, header + 1, size);
    switch (call->words[0]) {
        SYSCALLS(SYSCALL_CASE)
    default:
        return ERR_UNKNOWN_CALL;
    }
}

Call *call_serve(Incoming message)
{
    Call *call = vpe_find_channel(message.header->label);
    Status status;

    if (!call) {
        dtu_drop(message.id);
        return NULL;
    }
    call->caller->counts.calls++;
    call->message = message.id;
    call->reply.argument = 0;
    call->reply_size = offsetof(SyscallReply, data);

    status = dispatch(call, message.header);
    if (status == CALL_DEFERRED || !call->message) {
        return NULL;
    }
    call->reply.status = status;
    return call;
}

void call_finish(Call *call, Status status)
{
    call->reply.status = status;
    dtu_reply(call->message, call->caller->element, &call->reply,
              call->reply_size);
    call->message = 0;
}

void call_drop(Call *call)
{
    semaphore_withdraw(call);
    if (call->message) {
        revoke_cancel(&call->revocation);
        service_cancel(call);
        dtu_drop(call->message);
        call->message = 0;
    }
}

Status sys_noop(Call *call, const NoopCall *arguments)
{
    return ERR_NONE;
}
