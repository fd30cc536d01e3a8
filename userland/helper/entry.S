/*
 * The ways into and out of the CU helper
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/helper/helper.h"

#define STACK_SIZE 0x1000

#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

        .cfi_sections .debug_frame
        .text

/* Says to a debugger what was pushed, or popped again. */
        .macro save register
        push %\register
        .cfi_adjust_cfa_offset 8
        .cfi_rel_offset %\register, 0
        .endm
        .macro restore register
        pop %\register
        .cfi_adjust_cfa_offset -8
        .cfi_same_value %\register
        .endm

/* After a reset: RDI and RSI are the arguments of core_set_up(). */
FUNCTION(helper_entry)
        .cfi_undefined %rip
        mov helper_suspended_stack, %rsp
        test %rsp, %rsp
        jnz rctmux_resume
        mov $helper_stack_top, %esp
        call core_set_up
        mov %rax, %rcx
        mov $FLAGS_INTERRUPTS_ON, %r11d
        mov %rdx, %rsp
        .irp register, eax, ebx, edx, esi, edi, ebp, r8d, r9d, r10d
        xor %\register, %\register
        .endr
        sysretq
END(helper_entry)

/* Stops the core. It returns after a reset, on this PE or on another. */
FUNCTION(rctmux_vacate)
        .irp register, rbx, rbp, r12, r13, r14, r15
        save \register
        .endr
        mov %rsp, helper_suspended_stack
        mov %rdi, LAYOUT_DTU_HELPER + LAYOUT_DTU_DOORBELL_OFFSET
1:      jmp 1b
rctmux_resume:
        .irp register, r15, r14, r13, r12, rbp, rbx
        restore \register
        .endr
        ret
END(rctmux_vacate)

/* SYSCALL goes straight back to ring 3, into the POSIX layer. */
FUNCTION(helper_reflect_syscall)
        .cfi_signal_frame
        .cfi_def_cfa %rsp, 0
        .cfi_register %rip, %rcx
        mov %rcx, LAYOUT_HELPER_PAGE + HELPER_PAGE_SYSCALL_RETURN
        mov LAYOUT_HELPER_PAGE + HELPER_PAGE_SYSCALL_ENTRY, %rcx
        .cfi_undefined %rip
        sysretq
END(helper_reflect_syscall)

/*
 * C would keep six of these registers by itself. With all in one place, at the
 * top of the stack, a debugger finds the program's state without unwinding.
 */
        X86_EXCEPTION_STUBS(x86_exception_stubs, trap)
FUNCTION(trap)
        X86_CFI_EXCEPTION_FRAME
        .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
        save \register
        .endr
        lea 15 * 8(%rsp), %rdi
        cld
        call helper_trap
        .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
        restore \register
        .endr
        add $16, %rsp
        .cfi_adjust_cfa_offset -16
        iretq
END(trap)

/*
 * With banks, the gate has selected the helper's registers, and IRET selects
 * the program's. Within ring 0 neither does, so a nested entry uses the stack.
 */
        X86_EXCEPTION_STUBS(helper_bank_stubs, bank_trap)
FUNCTION(bank_trap)
        X86_CFI_EXCEPTION_FRAME
        testb $3, 3 * 8(%rsp)
        jz trap
        /* DW_CFA_expression, DW_OP_const4u: by DWARF's numbers for them */
        .set at, BANK_WINDOW
        .irp number, 0, 3, 2, 1, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, 15
        .cfi_escape 0x10, \number, 5, 0x0c, at & 0xff, (at >> 8) & 0xff, at >> 16, 0
        .set at, at + 8
        .endr
        mov %rsp, %rdi
        push %rdi /* aligns the stack */
        .cfi_adjust_cfa_offset 8
        cld
        call helper_trap
        add $24, %rsp
        .cfi_adjust_cfa_offset -24
        iretq
END(bank_trap)

        .bss
        .balign 16
        .globl helper_suspended_stack
helper_suspended_stack:
        .skip 16
        .skip STACK_SIZE
        .globl helper_stack_top
helper_stack_top:
