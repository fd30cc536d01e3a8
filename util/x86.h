/*
 * What the kernel and the CU helper need of x86-64 in ring 0
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_X86_H
#define UTIL_X86_H

#define X86_TABLE_ENTRIES 512 /* of a page table */

#define X86_PAGE_PRESENT 0x1
#define X86_PAGE_WRITABLE 0x2
#define X86_PAGE_USER 0x4
#define X86_PAGE_USED 0x60 /* accessed and dirty */
#define X86_PAGE_LARGE 0x80
#define X86_PAGE_NO_EXECUTE 0x8000000000000000

/* In the error code of a page fault */
#define X86_FAULT_WRITE 0x2
#define X86_FAULT_FETCH 0x10

/* A reset leaves this in CS. */
#define X86_KERNEL_CODE 0x08

/* The exceptions, and the DTU's interrupt */
#define X86_VECTORS 33
#define X86_STUB_SIZE 16

/* The vectors for which the core pushes an error code, one bit each */
#define X86_HAS_ERROR_CODE 0x60227d00

#ifdef __ASSEMBLER__

/* A stub for each vector completes an ExceptionFrame and jumps to `common`. */
/* clang-format off */
#define X86_EXCEPTION_STUBS(name, common) \
    .balign X86_STUB_SIZE; \
    .globl name; \
name: \
    .set vector, 0; \
    .rept X86_VECTORS; \
        .balign X86_STUB_SIZE; \
        .ifeq (X86_HAS_ERROR_CODE >> vector) & 1; pushq $0; .endif; \
        pushq $vector; \
        jmp common; \
        .set vector, vector + 1; \
    .endr

/* At `common`: lets a debugger unwind into the code that was interrupted. */
#define X86_CFI_EXCEPTION_FRAME \
    .cfi_signal_frame; \
    .cfi_def_cfa %rsp, 7 * 8; \
    .cfi_offset %rip, -5 * 8; \
    .cfi_offset %rsp, -2 * 8
/* clang-format on */

#else

#include <stdint.h>

#define X86_KERNEL_CODE_SEGMENT 0x00209b0000000000ULL
#define X86_KERNEL_DATA_SEGMENT 0x0000930000000000ULL
#define X86_USER_CODE_SEGMENT 0x0020fb0000000000ULL

/*
 * With the B flag, as SYSRET loads it. That means nothing in long mode, but
 * QEMU would translate a program's code once more for after an IRET.
 */
#define X86_USER_DATA_SEGMENT 0x0040f30000000000ULL

#define X86_VECTOR_BREAKPOINT 3
#define X86_VECTOR_PAGE_FAULT 14

typedef struct ExceptionFrame {
    uint64_t vector;
    uint64_t error_code;
    uint64_t rip;
    uint64_t cs;
    uint64_t rflags;
    uint64_t rsp;
    uint64_t ss;
} ExceptionFrame;

typedef struct InterruptGate {
    uint64_t low;
    uint64_t high;
} InterruptGate;

typedef struct __attribute__((packed)) TablePointer {
    uint16_t limit;
    const void *base;
} TablePointer;

extern const char x86_exception_stubs[];

static inline void x86_load_segments(const uint64_t *table, unsigned size)
{
    TablePointer pointer = { size - 1, table };

    __asm__ volatile("lgdt %0" : : "m"(pointer) : "memory");
}

/* Leads every vector to its stub. Ring 3 may raise only the breakpoint. */
static inline void x86_fill_gates(InterruptGate *gates, const char *stubs,
                                  uint64_t flags)
{
    const uint64_t interrupt_gate =
        0x8eULL << 40 | X86_KERNEL_CODE << 16 | flags;

    for (uint64_t vector = 0; vector < X86_VECTORS; vector++) {
        uint64_t stub = (uint64_t)stubs + vector * X86_STUB_SIZE;

        gates[vector].low =
            interrupt_gate | (stub & 0xffff) | (stub & 0xffff0000) << 32;
        gates[vector].high = stub >> 32;
    }
    gates[X86_VECTOR_BREAKPOINT].low |= 3ULL << 45;
}

static inline void x86_load_gates(const InterruptGate *gates)
{
    TablePointer pointer = { X86_VECTORS * sizeof(*gates) - 1, gates };

    __asm__ volatile("lidt %0" : : "m"(pointer) : "memory");
}

static inline uint64_t x86_fault_address(void)
{
    uint64_t address;

    __asm__ volatile("mov %%cr2, %0" : "=r"(address));
    return address;
}

static inline uint64_t x86_page_table(void)
{
    uint64_t root;

    __asm__ volatile("mov %%cr3, %0" : "=r"(root));
    return root;
}

static inline _Noreturn void x86_halt(void)
{
    for (;;) {
        __asm__ volatile("cli; hlt");
    }
}

#endif
#endif
