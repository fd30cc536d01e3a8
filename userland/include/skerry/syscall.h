/*
 * System calls, generated from the lists in abi/syscall.h
 *
 * Arguments go by name, and those left out are zero:
 *
 *     TRY(SYSCALL(create_memory, .destination = selector, .size = 4096,
 *                 .rights = RIGHT_READ));
 *     TRY(SYSCALL_QUERY(inspect_cap, &cap_info, .capability = selector));
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_SYSCALL_H
#define SKERRY_SYSCALL_H

#include <stddef.h>

#include "abi/syscall.h"

/* What a call carries beside its arguments, and where its result goes */
typedef struct SyscallData {
    const void *request;
    size_t request_size;
    void *reply;
    size_t reply_capacity; /* a longer result is cut off */
    size_t reply_size;     /* set by the call: the size before any cut */
} SyscallData;

#define SYSCALL(name, ...) SYSCALL_WITH(name, NULL, __VA_ARGS__)

#define SYSCALL_QUERY(name, result, ...)                                  \
    SYSCALL_WITH(name,                                                    \
                 (&(SyscallData){ .reply = (result),                      \
                                  .reply_capacity = sizeof(*(result)) }), \
                 __VA_ARGS__)

#define SYSCALL_WITH(name, data, ...) \
    syscall_##name(&(syscall_##name##_arguments){ __VA_ARGS__ }, data)

/* Sends a call as it is, opcode first. `data` may be NULL. */
Status syscall_invoke(const void *call, size_t size, SyscallData *data);

/* clang-format off */
#define SYSCALL_STUB(NAME, name, Name, number, most_data, text) \
    typedef Name##Call syscall_##name##_arguments; \
    static inline Status syscall_##name(Name##Call *call, SyscallData *data) \
    { \
        call->opcode = SYSCALL_##NAME; \
        return syscall_invoke(call, sizeof(*call), data); \
    }
SYSCALLS(SYSCALL_STUB)
/* clang-format on */

/* The last call that the kernel refused. Later successes do not change it. */
typedef struct SyscallRefusal {
    Status status;
    const char *call;
    const char *argument; /* NULL if no single one was at fault */
} SyscallRefusal;

/* Its status is ERR_NONE if no call was refused yet. */
SyscallRefusal syscall_refusal(void);

/*
 * Writes it as "derive_memory: size: outside the bounds of the memory", cut to
 * fit, and returns the buffer.
 */
char *syscall_describe_refusal(char *buffer, size_t size);

#endif
