/*
 * From the helper's tables into the attacker's, and back
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/hostile/world.h"

#define MSR_EFER 0xc0000080
#define TASK_BUSY 2 /* in the descriptor's sixth byte */

/* world_cross() saves these, in the page of the Crossing. */
#define HOME(index) (world_crossing + CROSSING_STACK + 8 * (index))
#define HOME_STACK HOME(0)
#define HOME_CR0 HOME(1)
#define HOME_CR3 HOME(2)
#define HOME_CR4 HOME(3)
#define HOME_EFER HOME(4)
#define HOME_SEGMENTS HOME(5)
#define HOME_GATES HOME(7)

        .macro load_tables segments, gates
        lgdt \segments
        lidt \gates
        mov \segments + 2, %rax
        andb $~TASK_BUSY, WORLD_TASK + 5(%rax)
        mov $WORLD_TASK, %eax
        ltr %ax
        .endm

/* It all lies in one page, which the attacker's tables map as well. */
        .text
        .balign 4096
        .globl world_cross, world_stubs
world_cross:
        .irp register, rbx, rbp, r12, r13, r14, r15
        push %\register
        .endr
        mov %rsp, HOME_STACK
        mov %cr0, %rax; mov %rax, HOME_CR0
        mov %cr3, %rax; mov %rax, HOME_CR3
        mov %cr4, %rax; mov %rax, HOME_CR4
        mov $MSR_EFER, %ecx; rdmsr; mov %eax, HOME_EFER
        sgdt HOME_SEGMENTS
        sidt HOME_GATES

        mov world_crossing + CROSSING_ROOT, %rax; mov %rax, %cr3
        load_tables (world_crossing + CROSSING_SEGMENTS), (world_crossing + CROSSING_GATES)
        mov $WORLD_USER_DATA, %eax
        .irp register, ds, es, fs, gs
        mov %eax, %\register
        .endr
        mov $world_crossing, %esp
        .irp register, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        pop %\register
        .endr
        iretq

        .balign WORLD_STUB_SIZE
world_stubs:
        .set vector, 0
        .rept WORLD_STUBS
        .balign WORLD_STUB_SIZE
        push $vector
        jmp come_home
        .set vector, vector + 1
        .endr

come_home:
        mov %rax, world_crossing
        pop %rsi
        xor %eax, %eax
        mov %rax, %dr7
        .irp register, ds, es, fs, gs
        mov %eax, %\register
        .endr
        mov $MSR_EFER, %ecx; mov HOME_EFER, %eax; xor %edx, %edx; wrmsr
        mov HOME_CR0, %rax; mov %rax, %cr0
        mov HOME_CR4, %rax; mov %rax, %cr4
        mov HOME_CR3, %rax; mov %rax, %cr3
        mov HOME_STACK, %rsp
        load_tables HOME_SEGMENTS, HOME_GATES
        .irp register, r15, r14, r13, r12, rbp, rbx
        pop %\register
        .endr
        mov %esi, %eax
        cld
        ret

        .section .note.GNU-stack, "", @progbits
