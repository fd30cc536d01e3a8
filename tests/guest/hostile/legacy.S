/*
 * The fixed part of a program for the older modes, and the way into it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/hostile/legacy.h"
#include "tests/guest/hostile/world.h"

#define OFFSET(label) (label - legacy_image)
#define TASK_SIZE 104

        .macro segment access, flags, offset=0, limit=0xffff
        .word \limit, \offset
        .byte LEGACY_BASE >> 16, \access, \flags, 0
        .endm

        .macro task
        .long 0, LEGACY_STEPS, LEGACY_DATA, 0, 0, 0, 0, LEGACY_BASE
        .long LEGACY_HANDLER, 2, 0, 0, 0, 0, LEGACY_STEPS, 0, 0, 0
        .long LEGACY_DATA, LEGACY_CODE, LEGACY_DATA, LEGACY_DATA, 0, 0, 0, 0
        .endm

        .macro next_step data
        mov $\data, %ax
        mov %ax, %ss
        mov %ax, %ds
        mov %ax, %es
        addl $LEGACY_STEP_SIZE, OFFSET(step)
        mov OFFSET(step), %esp
        cmp $0x1000 - LEGACY_STEP_SIZE, %esp
        ja 1f
        popal
        iretl
1:      cli
        hlt
        .endm

        .section .rodata
        .globl legacy_image, legacy_entry, legacy_entry_end
legacy_image:
        .long 0x87 /* as a page directory, it maps 4 MiB to themselves */

        .org legacy_image + LEGACY_SEGMENTS + 8
        segment 0x9b, 0xcf
        segment 0x93, 0xcf
        segment 0x9b, 0
        segment 0xfb, 0xcf
        segment 0xf3, 0xcf
        segment 0x89, 0, LEGACY_TASKS, (TASK_SIZE - 1)
        segment 0xe9, 0, (LEGACY_TASKS + TASK_SIZE), (TASK_SIZE - 1)

        .org legacy_image + LEGACY_TASKS
        task
        task

        .org legacy_image + LEGACY_HANDLER
        .code32
        next_step LEGACY_DATA

        .org legacy_image + LEGACY_REAL_HANDLER
        .code16
        next_step (LEGACY_BASE >> 4)

become_real:
        mov %ebx, %cr0
        ljmp $LEGACY_BASE >> 4, $LEGACY_REAL_HANDLER

        .code32
leave_long_mode:
        mov $0x11, %eax; mov %eax, %cr0
        mov $0xc0000080, %ecx; xor %eax, %eax; xor %edx, %edx; wrmsr
        mov $0x610, %eax; mov %eax, %cr4 /* SSE, and large pages */
        mov $LEGACY_BASE, %eax; mov %eax, %cr3
        lgdt LEGACY_BASE + OFFSET(segments)
        lidt LEGACY_BASE + OFFSET(gates)
        mov $LEGACY_TASK, %eax; ltr %ax
        test $1, %ebx
        jz 1f
        mov %ebx, %cr0
        ljmp $LEGACY_CODE, $LEGACY_HANDLER
1:      ljmp $LEGACY_CODE_16, $OFFSET(become_real)

segments:
        .word WORLD_SEGMENTS * 8 - 1
        .long LEGACY_BASE + LEGACY_SEGMENTS
gates:  .word LEGACY_GATE_COUNT * 8 - 1
        .long LEGACY_BASE + LEGACY_GATES
step:   .long LEGACY_STEPS - LEGACY_STEP_SIZE
        .org legacy_image + LEGACY_STEPS

/* A trial of 32 bits. The image is in the sandbox, and CR0 to be in EBX. */
legacy_entry:
        mov $AT_FIRST, %esi
        mov $LEGACY_BASE, %edi
        mov $0x1000 / 4, %ecx
        rep movsl
        mov $LEGACY_BASE + OFFSET(leave_long_mode), %eax
        jmp *%eax
legacy_entry_end:

        .section .note.GNU-stack, "", @progbits
