/*
 * What the CU helper and the program beside it share (thesis 3.5.3)
 *
 * The helper enters the program in ring 3, with RSP at LAYOUT_STACK_END, the
 * other registers but RCX and R11 zero, and SSE, RDRAND and WRFSBASE enabled.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_HELPER_H
#define ABI_HELPER_H

/* Offsets in the HelperPage, for assembly code */
#define HELPER_PAGE_SYSCALL_ENTRY 0
#define HELPER_PAGE_SYSCALL_RETURN 8
#define HELPER_PAGE_UPCALL_PENDING 64
#define HELPER_PAGE_UPCALL_RIP 160
#define HELPER_PAGE_UPCALL_RSP 168

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

typedef struct UpcallCause {
    uint64_t vector;
    uint64_t error_code; /* as for the FAULT call */
    uint64_t address;
    uint64_t rip;
    uint64_t rsp;
    uint64_t flags;
} UpcallCause;

/*
 * An upcall breaks into the program and goes on at `entry`, in ring 3. RIP, RSP
 * and the flags are in `cause`, and the other registers are as they were. All
 * zeros asks for none.
 */
typedef struct Upcall {
    /* The interrupts of `causes` are noted here, in place of `interrupts`. */
    uint64_t pending;
    uint64_t causes;
    uint64_t takes_faults;
    uint64_t entry;

    /*
     * None breaks into this code: an interrupt stays pending, and a fault ends
     * the VPE. Unless `retry` is zero, the timer is then set to that, and added
     * to the causes.
     */
    uint64_t quiet_start;
    uint64_t quiet_end;
    uint64_t retry;

    /* An interrupt within this part of it has the core go on at the end. */
    uint64_t return_start;
    uint64_t return_end;

    UpcallCause cause;
} Upcall;

/*
 * For exec. The program fills this in, sets the HelperPage's `entry` and
 * `stack_top`, and executes HLT. The helper sends the request to the pager,
 * makes a NOTE_RESTART, and enters the new program as it did the first.
 */
typedef struct HelperRestart {
    uint64_t request[6]; /* a PagerRequest; the first word is otherwise zero */
    uint64_t note[3];
} HelperRestart;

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
     * An interrupt also ends its SLEEP, or the next one, with ERR_INTERRUPTED.
     */
    uint64_t interrupts;

    /*
     * The helper of a paged core runs from the VPE's creation on, so that its
     * parent can write to it. The parent sets the first two of these before
     * anything can fault, and the kernel the third, before it starts the
     * program with the external interrupt.
     */
    uint64_t pager_endpoint; /* for PageFaults; zero if there is no pager */
    uint64_t stack_top;      /* in place of LAYOUT_STACK_END, unless zero */
    uint64_t entry;

    /* Set before any later interrupt, which may reach the helper with that */
    uint64_t was_interrupted;

    Upcall upcall;
    HelperRestart restart;
} HelperPage;

/*
 * The VMA's message to the pager (thesis 5.8.2). It takes one credit at a time.
 * The reply starts with a 32-bit Status, and the VMA tries again if that is
 * ERR_NONE. Otherwise a DTU transfer fails, and the core's own access ends the
 * VPE, with that status in the upper half of the FAULT's error code. For want
 * of memory (ERR_NO_MEMORY) the VPE ends in either case.
 */
#define PAGER_OPERATION_FAULT 1
#define FAULT_STATUS_SHIFT 32

typedef struct PageFault {
    uint32_t operation;
    uint32_t access; /* one of RIGHT_READ, RIGHT_WRITE and RIGHT_EXECUTE */
    uint64_t address;
} PageFault;

_Static_assert(offsetof(HelperPage, syscall_entry) == HELPER_PAGE_SYSCALL_ENTRY,
               "assembly code knows this offset");
_Static_assert(offsetof(HelperPage, syscall_return) ==
                   HELPER_PAGE_SYSCALL_RETURN,
               "assembly code knows this offset");
_Static_assert(offsetof(HelperPage, upcall.pending) ==
                   HELPER_PAGE_UPCALL_PENDING,
               "assembly code knows this offset");
_Static_assert(offsetof(HelperPage, upcall.cause.rip) ==
                       HELPER_PAGE_UPCALL_RIP &&
                   offsetof(HelperPage, upcall.cause.rsp) ==
                       HELPER_PAGE_UPCALL_RSP,
               "assembly code knows these offsets");

#endif
#endif
