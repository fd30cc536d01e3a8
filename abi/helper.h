/*
 * What the CU helper and the program beside it share (thesis 3.5.3)
 *
 * The helper enters the program in ring 3, with RSP at LAYOUT_STACK_END, the
 * other registers zero, and SSE, RDRAND and WRFSBASE enabled.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_HELPER_H
#define ABI_HELPER_H

/* Offsets in the HelperPage, for assembly code */
#define HELPER_PAGE_SYSCALL_ENTRY 0
#define HELPER_PAGE_SYSCALL_RETURN 8

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

typedef struct HelperPage {
    /*
     * Where the `syscall` instruction continues, in ring 3. RCX is lost, R11
     * and the flags hold the caller's flags, and all else is as it was, RSP
     * included. syscall_return is the address after the instruction.
     */
    uint64_t syscall_entry;
    uint64_t syscall_return;

    /* The size of the scratchpad */
    uint64_t memory_size;

    /*
     * The DTU_CAUSE bits of the interrupts so far, for the program to clear.
     * An interrupt also ends its SLEEP, with ERR_INTERRUPTED.
     */
    uint64_t interrupts;
} HelperPage;

_Static_assert(offsetof(HelperPage, syscall_entry) == HELPER_PAGE_SYSCALL_ENTRY,
               "assembly code knows this offset");
_Static_assert(offsetof(HelperPage, syscall_return) ==
                   HELPER_PAGE_SYSCALL_RETURN,
               "assembly code knows this offset");

#endif
#endif
