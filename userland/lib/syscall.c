/*
 * The channel to the kernel (thesis 3.5.1), and the record of its last refusal
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"
#include "util/format.h"

#define MAX_ARGUMENTS 6
#define MAX_CALL_SIZE (SYSCALL_SLOT_SIZE - sizeof(MessageHeader))

typedef struct CallNames {
    const char *call;
    const char *arguments[MAX_ARGUMENTS + 1]; /* from 1, as in a reply */
} CallNames;

#define ARGUMENT_NAME(argument) #argument,
#define CALL_NAMES(NAME, name, Name, number, data, text) \
    [number] = { #name, { NULL, NAME##_ARGUMENTS(ARGUMENT_NAME) } },

static const CallNames call_names[] = { SYSCALLS(CALL_NAMES) };

static struct {
    uint64_t opcode;
    uint32_t argument;
    Status status;
} refused;

static Status refuse(const void *call, Status status, uint32_t argument)
{
    memcpy(&refused.opcode, call, sizeof(refused.opcode));
    refused.argument = argument;
    refused.status = status;
    return status;
}

static Status call_with_data(const void *call, size_t size,
                             const SyscallData *data, Message *reply)
{
    uint8_t whole[MAX_CALL_SIZE];

    if (!range_fits(size, data->request_size, sizeof(whole))) {
        return ERR_MESSAGE_TOO_LARGE;
    }
    memcpy(whole, call, size);
    memcpy(whole + size, data->request, data->request_size);
    return reply_call(EP_SYSCALL, whole, size + data->request_size, reply);
}

Status syscall_invoke(const void *call, size_t size, SyscallData *data)
{
    const SyscallReply *reply;
    Message message;
    Status status = data && data->request_size
                        ? call_with_data(call, size, data, &message)
                        : reply_call(EP_SYSCALL, call, size, &message);

    if (status != ERR_NONE) {
        return refuse(call, status, 0);
    }
    reply = message.data;
    if (data) {
        data->reply_size = message.size - offsetof(SyscallReply, data);
    }
    if (data && data->reply) {
        memcpy(data->reply, reply->data,
               min_u64(data->reply_size, data->reply_capacity));
    }
    if (reply->status != ERR_NONE) {
        return refuse(call, (Status)reply->status, reply->argument);
    }
    return ERR_NONE;
}

SyscallRefusal syscall_refusal(void)
{
    SyscallRefusal refusal = { .status = refused.status, .call = "unknown" };

    if (refused.status != ERR_NONE && refused.opcode < LENGTH_OF(call_names)) {
        const CallNames *names = &call_names[refused.opcode];

        refusal.call = names->call;
        if (refused.argument <= MAX_ARGUMENTS) {
            refusal.argument = names->arguments[refused.argument];
        }
    }
    return refusal;
}

char *syscall_describe_refusal(char *buffer, size_t size)
{
    SyscallRefusal refusal = syscall_refusal();

    if (refusal.status == ERR_NONE) {
        format_text(buffer, size, "no system call was refused");
    } else if (refusal.argument) {
        format_text(buffer, size, "%s: %s: %s", refusal.call, refusal.argument,
                    status_text(refusal.status));
    } else {
        format_text(buffer, size, "%s: %s", refusal.call,
                    status_text(refusal.status));
    }
    return buffer;
}
