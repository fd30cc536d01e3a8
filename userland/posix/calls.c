/*
 * The table in which entry.S finds a handler, and the calls that have none
 *
 * SPDX-License-Identifier: MIT
 */

#include <asm/unistd.h>

#include "abi/note.h"
#include "userland/lib/internal.h"
#include "userland/posix/internal.h"

#define TABLE_ENTRY(name, parameters, remark) \
    [__NR_##name] = (PosixHandler *)linux_##name,

PosixHandler *const posix_handlers[POSIX_CALL_LIMIT] = {
    /* clang-format off */
    POSIX_CALLS(TABLE_ENTRY)
    /* clang-format on */
};

/* A function of its own, so that a breakpoint finds what a program lacks */
__attribute__((noinline)) long posix_missing_call(uint64_t number)
{
    const Frame *frame = posix_frame();

    note_fill(REGISTERS, number, frame->rdi, frame->rsi, frame->rdx);
    (void)doorbell_run(REGISTERS, DTU_NOTE, NOTE_MISSING_CALL);
    return -ENOSYS;
}

long posix_missing_case(void)
{
    return posix_missing_call(posix_frame()->call);
}
