/*
 * Bringing a core from its reset to where a Linux program can run on it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdbool.h>

#include "helper.h"
#include "util/doorbell.h"

#define CR0_MONITOR_COPROCESSOR (1U << 1)
#define CR0_NUMERIC_ERROR (1U << 5)
#define CR4_SSE (3U << 9)
#define CR4_FSGSBASE (1U << 16)

#define MSR_EFER 0xc0000080
#define MSR_STAR 0xc0000081
#define MSR_LSTAR 0xc0000082
#define MSR_FMASK 0xc0000084

#define EFER_SYSCALL (1U << 0)
#define EFER_LONG_MODE (5U << 8)
#define EFER_NO_EXECUTE (1U << 11)

#define FLAG_TRAP (1U << 8)
#define FLAG_INTERRUPTS (1U << 9)

typedef struct __attribute__((packed)) TaskState {
    uint32_t reserved;
    const void *ring0_stack;
    uint8_t unused[90];
    uint16_t io_map; /* past the end, so that ring 3 has no ports */
} TaskState;

static InterruptGate gates[X86_VECTORS];

static void write_msr(uint32_t number, uint64_t value)
{
    __asm__ volatile("wrmsr" : : "c"(number), "a"(value), "d"(value >> 32));
}

static void load_tables(void)
{
    const uint64_t available_task = 0x89ULL << 40;
    static TaskState task = {
        .ring0_stack = helper_stack_top,
        .io_map = sizeof(task),
    };
    static uint64_t segments[SEGMENT_TASK / 8 + 2] = {
        [X86_KERNEL_CODE / 8] = X86_KERNEL_CODE_SEGMENT,
        [SEGMENT_KERNEL_DATA / 8] = X86_KERNEL_DATA_SEGMENT,
        [SEGMENT_USER_DATA / 8] = X86_USER_DATA_SEGMENT,
        [SEGMENT_USER_CODE / 8] = X86_USER_CODE_SEGMENT,
    };

    _Static_assert(LAYOUT_HELPER_END < 1 << 24, "the base fits its low field");
    segments[SEGMENT_TASK / 8] =
        available_task | (uint64_t)&task << 16 | (sizeof(task) - 1);
    x86_load_segments(segments, sizeof(segments));
    __asm__ volatile("ltr %w0" : : "r"(SEGMENT_TASK));
    x86_load_gates(gates);
}

static void enable_features(void)
{
    uint64_t cr0;
    uint64_t cr4;

    __asm__ volatile("mov %%cr0, %0; mov %%cr4, %1" : "=r"(cr0), "=r"(cr4));
    cr0 |= CR0_MONITOR_COPROCESSOR | CR0_NUMERIC_ERROR;
    cr4 |= CR4_SSE | CR4_FSGSBASE;
    __asm__ volatile("mov %0, %%cr0; mov %1, %%cr4" : : "r"(cr0), "r"(cr4));
}

static void enable_syscall(void)
{
    write_msr(MSR_EFER, EFER_LONG_MODE | EFER_NO_EXECUTE | EFER_SYSCALL);
    write_msr(MSR_STAR, (uint64_t)(SEGMENT_USER_DATA - 8) << 48 |
                            (uint64_t)X86_KERNEL_CODE << 32);
    write_msr(MSR_LSTAR, (uint64_t)helper_reflect_syscall);
    /* The reflection runs on the program's stack, so nothing may break in. */
    write_msr(MSR_FMASK, FLAG_INTERRUPTS | FLAG_TRAP);
}

/*
 * Meanwhile the parent loads the program, through the VMA. The sleep is on the
 * program's command set, so that the helper's is free for that.
 */
static uint64_t await_start(void)
{
    while (!(HELPER_PAGE->interrupts & DTU_CAUSE_EXTERNAL)) {
        /* STI takes effect only after the next instruction. */
        __asm__ volatile("sti; nop" : : : "memory");
        (void)doorbell_run((DtuRegisters *)LAYOUT_DTU_PROGRAM, DTU_SLEEP, 0);
        __asm__ volatile("cli" : : : "memory");
    }
    HELPER_PAGE->interrupts =
        HELPER_PAGE->was_interrupted ? DTU_CAUSE_EXTERNAL : 0;
    return HELPER_PAGE->entry;
}

static void set_page_table(uint64_t root)
{
    if (root != x86_page_table()) {
        __asm__ volatile("mov %0, %%cr3" : : "r"(root) : "memory");
    }
}

void core_resume(uint64_t page_table)
{
    enable_features();
    set_page_table(page_table);
    load_tables();
    enable_syscall();
}

ProgramStart core_set_up(uint64_t entry, uint64_t memory_size)
{
    bool is_paged = x86_page_table() != LAYOUT_RESET_TABLES;

    HELPER_PAGE->memory_size = memory_size;
    if (WINDOW->has_banks) {
        x86_fill_gates(gates, helper_bank_stubs, 1ULL << BANK_GATE_BIT);
    } else {
        x86_fill_gates(gates, x86_exception_stubs, 0);
    }
    core_resume(is_paged ? x86_page_table() : scratchpad_map(memory_size));
    __asm__ volatile("fninit");
    if (is_paged) {
        entry = await_start();
    }
    return (ProgramStart){ entry, HELPER_PAGE->stack_top ?: LAYOUT_STACK_END };
}
