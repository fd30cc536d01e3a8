/*
 * The CU helper: ring 0 of a user core (thesis 3.5.3)
 *
 * It sets the core up, enters the program, translates for the DTU of a paged
 * core, saves and restores the core for a switch, and reports the program's
 * faults. Each VPE has its own, and it has no power beyond that VPE. It guards
 * the program against accidents, and nobody against the program.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HELPER_HELPER_H
#define HELPER_HELPER_H

#include "abi/bank.h"
#include "abi/helper.h"
#include "abi/layout.h"
#include "util/x86.h"

/* In the order that SYSCALL and SYSRET assume */
#define SEGMENT_KERNEL_DATA 0x10
#define SEGMENT_USER_DATA 0x1b
#define SEGMENT_USER_CODE 0x23
#define SEGMENT_TASK 0x28

#define FLAGS_INTERRUPTS_ON 0x202

#ifndef __ASSEMBLER__

#include "abi/dtu.h"

#define HELPER_PAGE ((HelperPage *)LAYOUT_HELPER_PAGE)
#define WINDOW ((BankWindow *)BANK_WINDOW)
#define REGISTERS ((DtuRegisters *)LAYOUT_DTU_HELPER)

/* What RCTMux keeps beside the helper's stack */
typedef struct SavedCore {
    _Alignas(16) uint8_t x87_and_sse[512]; /* as FXSAVE writes it */
    uint64_t page_table;
    uint64_t fs_base;
    uint64_t gs_base;
    uint16_t ds, es, fs, gs;
} SavedCore;

/*
 * The top of the helper's stack, while it serves a trap of the program. With
 * banks, only `exception` is there, and the rest in the BankWindow.
 */
typedef struct TrapFrame {
    uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp;
    uint64_t r8, r9, r10, r11, r12, r13, r14, r15;
    ExceptionFrame exception;
} TrapFrame;

/* entry.S */
extern uint64_t helper_suspended_stack; /* not zero while the core is saved */
extern char helper_stack_top[];
extern const char helper_bank_stubs[];
void helper_reflect_syscall(void);
void rctmux_vacate(uint64_t command_word);

/* Called by entry.S, with interrupts masked */
typedef struct ProgramStart {
    uint64_t entry;
    uint64_t stack_top;
} ProgramStart;

ProgramStart core_set_up(uint64_t entry, uint64_t memory_size);
void helper_trap(ExceptionFrame *frame);

/* Sets up again what a reset has undone. */
void core_resume(uint64_t page_table);

/* Gives up the core if the kernel asks for it, and returns once it is back. */
void rctmux_poll(void);

_Noreturn void helper_report_fault(uint64_t vector, uint64_t error_code,
                                   uint64_t address, uint64_t instruction);

/* Runs one of the helper's own DTU commands, answering misses meanwhile. */
Status helper_run(DtuOpcode opcode, unsigned endpoint);

/* Carries out HelperPage.restart. The frame is then the new program's. */
void helper_restart(ExceptionFrame *frame);

/* Returns the status of the reply. The request must be in pinned memory. */
Status vma_call_pager(const void *request, size_t size);

/* Returns the pager's verdict on a fault. */
Status vma_ask_pager(uint64_t address, unsigned access);

/* Leaves no miss unanswered. The instruction is where the program is. */
void vma_serve_misses(uint64_t instruction);

/* Returns the root of page tables that map the scratchpad to itself. */
uint64_t scratchpad_map(uint64_t memory_size);

#endif

#endif
