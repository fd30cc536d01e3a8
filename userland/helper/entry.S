/*
 * The ways into and out of the CU helper
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/helper/helper.h"

#define FLAGS_INTERRUPTS_ON 0x202
#define STACK_SIZE 0x1000

        .text

/* After a reset: RDI and RSI are the arguments of core_set_up(). */
        .globl helper_entry
helper_entry:
        mov suspended_stack, %rsp
        test %rsp, %rsp
        jnz resume
        mov $helper_stack_top, %esp
        call core_set_up
        mov %rax, %rcx
        mov $FLAGS_INTERRUPTS_ON, %r11d
        mov %rdx, %rsp
        .irp register, eax, ebx, edx, esi, edi, ebp, r8d, r9d, r10d
        xor %\register, %\register
        .endr
        sysretq

/* Stops the core. It returns after a reset, on this PE or on another. */
        .globl rctmux_vacate
rctmux_vacate:
        .irp register, rbx, rbp, r12, r13, r14, r15
        push %\register
        .endr
        mov %rsp, suspended_stack
        mov %rdi, LAYOUT_DTU_HELPER + LAYOUT_DTU_DOORBELL_OFFSET
1:      jmp 1b
resume:
        .irp register, r15, r14, r13, r12, rbp, rbx
        pop %\register
        .endr
        ret

/* SYSCALL goes straight back to ring 3, into the POSIX layer. */
        .globl helper_reflect_syscall
helper_reflect_syscall:
        mov %rcx, LAYOUT_HELPER_PAGE + HELPER_PAGE_SYSCALL_RETURN
        mov LAYOUT_HELPER_PAGE + HELPER_PAGE_SYSCALL_ENTRY, %rcx
        sysretq

        X86_EXCEPTION_STUBS(trap)
trap:
        .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        push %\register
        .endr
        lea 9 * 8(%rsp), %rdi
        cld
        call helper_trap
        .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
        pop %\register
        .endr
        add $16, %rsp
        iretq

        .bss
        .balign 16
suspended_stack:
        .skip 16
        .skip STACK_SIZE
        .globl helper_stack_top
helper_stack_top:
