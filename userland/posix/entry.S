/*
 * The ways from the program into the layer, and back
 *
 * The helper sends the `syscall` instruction here, and makes upcalls, both in
 * ring 3 (abi/helper.h). The program's stack is never touched: its red zone is
 * live, and it may be tiny. The layer is compiled without SSE, so the Frame and
 * the core's vector registers are the whole of a thread's state.
 *
 * SPDX-License-Identifier: MIT
 */

#include "abi/helper.h"
#include "abi/layout.h"
#include "userland/posix/entry.h"

#define RETURN_ADDRESS (LAYOUT_HELPER_PAGE + HELPER_PAGE_SYSCALL_RETURN)
#define UPCALL_PENDING (LAYOUT_HELPER_PAGE + HELPER_PAGE_UPCALL_PENDING)
#define UPCALL_RIP (LAYOUT_HELPER_PAGE + HELPER_PAGE_UPCALL_RIP)
#define UPCALL_RSP (LAYOUT_HELPER_PAGE + HELPER_PAGE_UPCALL_RSP)
#define PLAIN_FLAGS 0x202

/* What a C function keeps, and what it may change but `syscall` may not */
#define CALLEE_SAVED rbx, rbp, r12, r13, r14, r15
#define ARGUMENTS rdi, rsi, rdx, r10, r8, r9

/*
 * The assembler has no directives for a frame on another stack, so these spell
 * out DWARF expressions (DWARF 5, 6.4.2).
 */
#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_OP_deref 0x06
#define DW_OP_const4u 0x0c
#define DW_OP_breg_rsp 0x77
#define IN_FRAME(offset) DW_OP_breg_rsp, (offset) | 0x80, (offset) >> 7
#define AT(address) \
    DW_OP_const4u, (address) & 0xff, ((address) >> 8) & 0xff, (address) >> 16, 0
#define CFI_STACK_IN_FRAME \
    .cfi_escape DW_CFA_def_cfa_expression, 4, IN_FRAME(FRAME_RSP), DW_OP_deref
#define CFI_IN_FRAME(number, offset) \
    .cfi_escape DW_CFA_expression, number, 3, IN_FRAME(offset)

#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .cfi_endproc; .size name, . - name

/* Gives each register its DWARF number, and its offset in the frame. */
    .set number, 0
    .irp name, rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip
    .set .Lnumber_\name, number
    .set number, number + 1
    .endr
#define PLACE(name) .set .Lplace_##name, FRAME_##name
    PLACE(rax); PLACE(rbx); PLACE(rcx); PLACE(rdx); PLACE(rsi); PLACE(rdi)
    PLACE(rbp); PLACE(r8); PLACE(r9); PLACE(r10); PLACE(r11); PLACE(r12)
    PLACE(r13); PLACE(r14); PLACE(r15)

    .macro describe names:vararg
    .irp name, \names
    CFI_IN_FRAME(.Lnumber_\name, .Lplace_\name)
    .endr
    .endm

    .macro save names:vararg
    .irp name, \names
    movq %\name, .Lplace_\name(%rsp)
    describe \name
    .endr
    .endm

    .macro restore names:vararg
    .irp name, \names
    movq .Lplace_\name(%rsp), %\name
    .cfi_same_value %\name
    .endr
    .endm

/* For code that runs with RSP at a complete frame */
    .macro describe_frame
    CFI_STACK_IN_FRAME
    CFI_IN_FRAME(.Lnumber_rip, FRAME_RIP)
    describe rax, rcx, r11, ARGUMENTS, CALLEE_SAVED
    .endm

/* GDB looks up a signal frame's rule at the return address, and not before. */
    .macro call_for_good function
    call \function
    ud2
    .endm

    .text
FUNCTION(posix_upcall_entry)
    .cfi_startproc simple
    .cfi_signal_frame /* lets a debugger follow the change of stacks */
    .cfi_escape DW_CFA_def_cfa_expression, 6, AT(UPCALL_RSP), DW_OP_deref
    .cfi_escape DW_CFA_expression, .Lnumber_rip, 5, AT(UPCALL_RIP)
    movq posix_current_frame, %rsp
    save rax, rcx, r11, ARGUMENTS, CALLEE_SAVED
    movq UPCALL_RIP, %rax
    movq %rax, FRAME_RIP(%rsp)
    movq UPCALL_RSP, %rax
    movq %rax, FRAME_RSP(%rsp)
    describe_frame
    call_for_good posix_take_upcall
END(posix_upcall_entry)

FUNCTION(posix_entry)
    .cfi_startproc simple
    .cfi_signal_frame
    .cfi_def_cfa %rsp, 0
    .cfi_escape DW_CFA_expression, .Lnumber_rip, 5, AT(RETURN_ADDRESS)
    movq %rsp, %rcx
    .cfi_def_cfa %rcx, 0
    movq posix_current_frame, %rsp
    movq %rcx, FRAME_RSP(%rsp)
    CFI_STACK_IN_FRAME
    movq RETURN_ADDRESS, %rcx
    movq %rcx, FRAME_RIP(%rsp)
    CFI_IN_FRAME(.Lnumber_rip, FRAME_RIP)
    movq %r11, FRAME_FLAGS(%rsp)
    movq %rax, FRAME_CALL(%rsp)
    save rcx, r11, ARGUMENTS, CALLEE_SAVED
    cld

    /* Only the fourth argument is not where C expects it. */
    movq %r10, %rcx
    cmpq $POSIX_CALL_LIMIT, %rax
    jae .Lmissing
    movq posix_handlers(, %rax, 8), %r11
    testq %r11, %r11
    jnz .Lcall
.Lmissing:
    movq %rax, %rdi
    movl $posix_missing_call, %r11d
.Lcall:
    call *%r11
    movq %rax, FRAME_rax(%rsp)

    /*
     * From here to posix_return_end the frame stays as it is, so the helper can
     * cut the return short. No interrupt is missed after the look at `pending`.
     */
    .globl posix_return_start
posix_return_start:
    cmpq $0, UPCALL_PENDING
    jne posix_return_end
    restore ARGUMENTS, rcx, r11
    .cfi_register %rip, %rcx
    .irp name, CALLEE_SAVED
    .cfi_same_value %\name
    .endr
    .cfi_remember_state
    pushq %r11
    .cfi_escape DW_CFA_def_cfa_expression, 4, IN_FRAME(FRAME_RSP + 8), DW_OP_deref
    popfq
    .cfi_restore_state
    movq FRAME_RSP(%rsp), %rsp
    .cfi_def_cfa %rsp, 0
    jmp *%rcx
END(posix_entry)

FUNCTION(posix_return)
    .cfi_startproc simple
    .cfi_signal_frame
    .cfi_def_cfa %rsp, 8
    .cfi_offset %rip, -8
    pushq $PLAIN_FLAGS /* IRET faults if the program has left NT set. */
    .cfi_adjust_cfa_offset 8
    popfq
    .cfi_adjust_cfa_offset -8
    movq posix_current_frame, %rsp
    describe_frame
    cmpq $0, UPCALL_PENDING
    jne posix_return_end
    movw %cs, FRAME_CS(%rsp)
    movw %ss, FRAME_SS(%rsp)
    restore rax, rcx, r11, ARGUMENTS, CALLEE_SAVED
    leaq FRAME_RIP(%rsp), %rsp
    .cfi_escape DW_CFA_def_cfa_expression, 4, IN_FRAME(FRAME_RSP - FRAME_RIP), DW_OP_deref
    CFI_IN_FRAME(.Lnumber_rip, 0)
    iretq
END(posix_return)

FUNCTION(posix_return_end)
    .cfi_startproc simple
    .cfi_signal_frame
    .cfi_def_cfa %rsp, 0
    .cfi_undefined %rip
    movq posix_current_frame, %rsp
    describe_frame
    call_for_good posix_resume
END(posix_return_end)

FUNCTION(posix_switch_stacks)
    .cfi_startproc
    .irp name, CALLEE_SAVED
    pushq %\name
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\name, 0
    .endr
    movq %rsp, (%rdi)
    movq %rsi, %rsp
    .irp name, r15, r14, r13, r12, rbp, rbx
    popq %\name
    .cfi_adjust_cfa_offset -8
    .cfi_same_value %\name
    .endr
    ret
END(posix_switch_stacks)

FUNCTION(posix_enter_program)
    .cfi_startproc
    .cfi_undefined %rip
    movq %rsi, %rsp
    xorl %ebp, %ebp
    xorl %edx, %edx /* no function for the program to pass to atexit */
    jmp *%rdi
END(posix_enter_program)

    .data
    .balign 8
    .globl posix_current_frame
posix_current_frame:
    .quad posix_first_frame

    .bss
    .balign 16
    .skip POSIX_STACK_SIZE - FRAME_SIZE
    .globl posix_first_frame
posix_first_frame:
    .skip FRAME_SIZE

    .section .note.GNU-stack, "", @progbits
