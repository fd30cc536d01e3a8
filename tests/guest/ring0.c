/*
 * Running a function of the program in ring 0
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/ring0.h"

#include "abi/layout.h"
#include "skerry/dtu.h"
#include "skerry/gate.h"
#include "tests/guest/harness.h"
#include "util/doorbell.h"
#include "util/x86.h"

static void (*ring0_function)(void) __attribute__((used));

static void set_gate(unsigned vector, void (*handler)(void), uint64_t flags)
{
    MemoryGate self = { .selector = SEL_MEMORY };
    uint64_t entry = (uintptr_t)handler;
    uint64_t gate = 0xeeULL << 40 | X86_KERNEL_CODE << 16 | (entry & 0xffff) |
                    (entry & 0xffff0000) << 32 | flags;
    TablePointer gates;

    __asm__("sidt %0" : "=m"(gates));
    CHECK_OK(memory_gate_write(
        &self, (uintptr_t)gates.base + vector * sizeof(InterruptGate), &gate,
        sizeof(gate)));
}

void ring0_set_gate(unsigned vector, void (*handler)(void))
{
    set_gate(vector, handler, 0);
}

__attribute__((naked)) static void enter_ring0(void)
{
    __asm__("push %rax; call *ring0_function; pop %rax; iretq");
}

void ring0_prepare(void (*function)(void), uint64_t flags)
{
    ring0_function = function;
    set_gate(X86_VECTOR_BREAKPOINT, enter_ring0, flags);
}

void ring0_run(void (*function)(void))
{
    ring0_prepare(function, 0);
    __asm__ volatile("int3"
                     :
                     :
                     : "memory", "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9",
                       "r10", "r11");
}

RING0 void ring0_sleep_masked(void)
{
    DTU_PROGRAM_REGISTERS->wait_mask = 0;
    doorbell_ring(DTU_PROGRAM_REGISTERS, DTU_SLEEP);
    x86_halt();
}
