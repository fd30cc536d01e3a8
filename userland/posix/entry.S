/*
 * The way from the `syscall` instruction to a handler, and back
 *
 * The helper sends the instruction here, still in ring 3 (abi/helper.h). The
 * program's stack is never touched: its red zone is live, and it may be tiny.
 * Handlers are C functions compiled without SSE, so they keep RBX, RBP, R12 to
 * R15 and the vector registers themselves, and the frame holds the rest. Just
 * after the handler, the frame and those registers are the whole of the
 * program's state.
 *
 * SPDX-License-Identifier: MIT
 */

#include "abi/helper.h"
#include "abi/layout.h"
#include "userland/posix/entry.h"

#define FRAME_FLAGS 0
#define FRAME_RIP 8
#define FRAME_RSP 16
#define FRAME_RDI 24
#define FRAME_RSI 32
#define FRAME_RDX 40
#define FRAME_R10 48
#define FRAME_R8 56
#define FRAME_R9 64
#define FRAME_SIZE 80

#define RETURN_ADDRESS (LAYOUT_HELPER_PAGE + HELPER_PAGE_SYSCALL_RETURN)

/*
 * The assembler has no directives for a frame on another stack, so these spell
 * out DWARF expressions (DWARF 5, 6.4.2).
 */
#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_OP_deref 0x06
#define DW_OP_const4u 0x0c
#define DW_OP_breg_rsp 0x77
#define DWARF_rdx 1
#define DWARF_rsi 4
#define DWARF_rdi 5
#define DWARF_r8 8
#define DWARF_r9 9
#define DWARF_r10 10
#define DWARF_rip 16
#define IN_FRAME(offset) DW_OP_breg_rsp, (offset) | 0x80, 0
#define AT(address) \
    DW_OP_const4u, (address) & 0xff, ((address) >> 8) & 0xff, (address) >> 16, 0

#define SAVE(name, offset)    \
    movq %name, offset(%rsp); \
    .cfi_escape DW_CFA_expression, DWARF_##name, 3, IN_FRAME(offset)
#define RESTORE(name, offset) \
    movq offset(%rsp), %name; \
    .cfi_same_value %name

    .text
    .globl posix_entry
    .type posix_entry, @function
posix_entry:
    .cfi_startproc simple
    .cfi_signal_frame /* lets a debugger follow the change of stacks */
    .cfi_def_cfa %rsp, 0
    .cfi_escape DW_CFA_expression, DWARF_rip, 5, AT(RETURN_ADDRESS)
    movq %rsp, %rcx
    .cfi_def_cfa %rcx, 0
    movl $stack_end - FRAME_SIZE, %esp
    movq %rcx, FRAME_RSP(%rsp)
    .cfi_escape DW_CFA_def_cfa_expression, 4, IN_FRAME(FRAME_RSP), DW_OP_deref
    movq RETURN_ADDRESS, %rcx
    movq %rcx, FRAME_RIP(%rsp)
    .cfi_escape DW_CFA_expression, DWARF_rip, 3, IN_FRAME(FRAME_RIP)
    movq %r11, FRAME_FLAGS(%rsp)
    SAVE(rdi, FRAME_RDI)
    SAVE(rsi, FRAME_RSI)
    SAVE(rdx, FRAME_RDX)
    SAVE(r10, FRAME_R10)
    SAVE(r8, FRAME_R8)
    SAVE(r9, FRAME_R9)
    cld

    /* Only the fourth argument is not where C expects it. */
    movq %r10, %rcx
    cmpq $POSIX_CALL_LIMIT, %rax
    jae .Lmissing
    movq posix_handlers(, %rax, 8), %r11
    testq %r11, %r11
    jz .Lmissing
    call *%r11

.Lreturn:
    .cfi_remember_state
    RESTORE(rdi, FRAME_RDI)
    RESTORE(rsi, FRAME_RSI)
    RESTORE(rdx, FRAME_RDX)
    RESTORE(r10, FRAME_R10)
    RESTORE(r8, FRAME_R8)
    RESTORE(r9, FRAME_R9)
    movq FRAME_RIP(%rsp), %rcx
    .cfi_register %rip, %rcx
    movq FRAME_RSP(%rsp), %r11
    .cfi_def_cfa %r11, 0
    popfq
    movq %r11, %rsp
    jmp *%rcx

.Lmissing:
    .cfi_restore_state
    movq %rax, %rdi
    call posix_missing_call
    jmp .Lreturn
    .cfi_endproc
    .size posix_entry, . - posix_entry

    .globl posix_enter_program
    .type posix_enter_program, @function
posix_enter_program:
    .cfi_startproc
    .cfi_undefined %rip
    movq %rsi, %rsp
    xorl %ebp, %ebp
    xorl %edx, %edx /* no function for the program to pass to atexit */
    jmp *%rdi
    .cfi_endproc
    .size posix_enter_program, . - posix_enter_program

    .bss
    .balign 16
    .skip POSIX_STACK_SIZE
stack_end:

    .section .note.GNU-stack, "", @progbits
