/*
 * The way out of a wait that a signal has interrupted
 *
 * No handler breaks into the library, and a program that waits again at once is
 * hardly ever outside it. So the wait itself has to let the handler run.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef LIB_INTERRUPT_H
#define LIB_INTERRUPT_H

#include "userland/lib/internal.h"
#include "userland/posix/memory/space.h"

#define LINUX_GETPID 39

static inline bool upcall_is_pending(void)
{
    return HELPER_PAGE->upcall.pending & HELPER_PAGE->upcall.causes;
}

static inline bool upcall_may_break_into(const void *code)
{
    return (uintptr_t)code < HELPER_PAGE->upcall.quiet_start ||
           (uintptr_t)code >= HELPER_PAGE->upcall.quiet_end;
}

/*
 * For the `return` of a public function. If that goes back to the program, and
 * not to the library or the POSIX layer, this runs what is due, as the way back
 * from any Linux call does.
 */
__attribute__((always_inline)) static inline Status leave_wait(Status status)
{
    if (status == ERR_INTERRUPTED && upcall_is_pending() &&
        upcall_may_break_into(__builtin_return_address(0))) {
        uint64_t number = LINUX_GETPID;

        __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
    }
    return status;
}

#endif
