/*
 * The kernel's first instructions, and its page tables
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "kernel/x86/core.h"
#include "util/x86.h"

#define TABLE (X86_PAGE_PRESENT | X86_PAGE_WRITABLE)
#define STACK_SIZE 0x8000

        .cfi_sections .debug_frame
        .text
        .globl kernel_entry
kernel_entry:
        /* This runs at the physical address, which the tables map at first. */
        mov $(root_table - KERNEL_BASE), %eax
        mov %rax, %cr3
        movabs $1f, %rax
        jmp *%rax
1:      movq $0, root_table
        mov %cr3, %rax
        mov %rax, %cr3
        mov $stack_top, %rsp

        .cfi_startproc
        .cfi_undefined %rip
        call kernel_main
        .cfi_endproc

        X86_EXCEPTION_STUBS(x86_exception_stubs, exception)
exception:
        .cfi_startproc
        X86_CFI_EXCEPTION_FRAME
        mov %rsp, %rdi
        call kernel_exception
        ud2
        .cfi_endproc

        .data
        .balign 4096
root_table:
        .quad gigabytes - KERNEL_BASE + TABLE
        .fill 510, 8, 0
        .quad gigabytes - KERNEL_BASE + TABLE
gigabytes:
        .quad TABLE | X86_PAGE_LARGE
        .fill 509, 8, 0
        .quad TABLE | X86_PAGE_LARGE
        .quad 0

        .bss
        .balign 16
        .skip STACK_SIZE
stack_top:
