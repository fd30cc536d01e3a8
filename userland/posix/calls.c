/*
 * The table in which entry.S finds a handler
 *
 * SPDX-License-Identifier: MIT
 */

#include <asm/unistd.h>

#include "userland/posix/calls.h"
#include "userland/posix/entry.h"

#define TABLE_ENTRY(name, parameters, remark) \
    [__NR_##name] = (PosixHandler *)linux_##name,

PosixHandler *const posix_handlers[POSIX_CALL_LIMIT] = {
    /* clang-format off */
    POSIX_CALLS(TABLE_ENTRY)
    /* clang-format on */
};

/* A function of its own, so that a breakpoint finds what a program lacks */
long posix_missing_call(uint64_t number)
{
    return -ENOSYS;
}
