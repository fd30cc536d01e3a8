/*
 * What entry.S and the layer's C code share
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_ENTRY_H
#define POSIX_ENTRY_H

#define POSIX_CALL_LIMIT 448
#define POSIX_STACK_SIZE 0x10000

/* Offsets in a Frame */
#define FRAME_r8 0
#define FRAME_r9 8
#define FRAME_r10 16
#define FRAME_r11 24
#define FRAME_r12 32
#define FRAME_r13 40
#define FRAME_r14 48
#define FRAME_r15 56
#define FRAME_rdi 64
#define FRAME_rsi 72
#define FRAME_rbp 80
#define FRAME_rbx 88
#define FRAME_rdx 96
#define FRAME_rax 104
#define FRAME_rcx 112
#define FRAME_RIP 120
#define FRAME_CS 128
#define FRAME_FLAGS 136
#define FRAME_RSP 144
#define FRAME_SS 152
#define FRAME_CALL 160
#define FRAME_SIZE 176

/* In place of a call's number */
#define FRAME_NO_CALL (-1)

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

/*
 * A thread's registers while it is in the layer, at the top of its stack there.
 * The first are in the order of Linux's sigcontext, and the next in IRET's.
 */
typedef struct Frame {
    _Alignas(16) uint64_t r8;
    uint64_t r9, r10, r11, r12, r13, r14, r15;
    uint64_t rdi, rsi, rbp, rbx, rdx, rax, rcx;
    uint64_t rip, cs, flags, rsp, ss;
    int64_t call; /* that brought it here */
} Frame;
_Static_assert(offsetof(Frame, rip) == FRAME_RIP &&
                   offsetof(Frame, call) == FRAME_CALL &&
                   sizeof(Frame) == FRAME_SIZE,
               "assembly code knows this layout");

/* That of the running thread */
extern Frame *posix_current_frame;
extern Frame posix_first_frame;

/* Its real type is that in calls.h. Only assembly code calls it. */
typedef void PosixHandler(void);

/* By Linux's number, and NULL for a call that we lack */
extern PosixHandler *const posix_handlers[POSIX_CALL_LIMIT];

long posix_missing_call(uint64_t number);

/* The helper continues at these. */
void posix_entry(void);
void posix_upcall_entry(void);
extern const char posix_return_start[];
extern const char posix_return_end[];

/* Loads all of the frame, unless an upcall is pending: then posix_resume. */
_Noreturn void posix_return(void);
_Noreturn void posix_enter_program(uint64_t entry, const void *stack);

/* Returns when another switch leads to what this one leaves in `from`. */
#define SWITCHED_REGISTERS 6
void posix_switch_stacks(void **from, void *to);

/* What entry.S calls, with the frame complete */
_Noreturn void posix_take_upcall(void);
_Noreturn void posix_resume(void);

#endif
#endif
