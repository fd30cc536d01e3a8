/*
 * Filling and reading all of an x86 core's registers
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/switching/core.h"

#include <string.h>

#include "tests/guest/switching/scene.h"
#include "util/doorbell.h"
#include "util/random.h"
#include "util/x86.h"

/* Carry, parity, adjust, zero, sign, direction, overflow and ID */
#define FREE_FLAGS 0x200cd5
#define FIXED_FLAGS 0x202

/* All exceptions stay masked. */
#define X87_MASKS 0x007f
#define X87_FREE_CONTROL 0x0e00
#define X87_FREE_STATUS 0x7f00
#define MXCSR_MASKS 0x1f80
#define MXCSR_FREE 0xe03f

CoreState core_found;
uint64_t core_next_entry;

static CoreState wanted __attribute__((used));
static CoreState outside __attribute__((used));
static uint64_t turns_left __attribute__((used));

_Static_assert(offsetof(CoreState, general) == 512 &&
                   offsetof(CoreState, flags) == 640 &&
                   offsetof(CoreState, selectors) == 664,
               "the code below knows these");

/* Neither macro needs a stack or a spare register. */
__asm__(".macro each_general instruction, state\n"
        "    .set at, 512\n"
        "    .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, "
        "r8, r9, r10, r11, r12, r13, r14, r15\n"
        "        \\instruction %\\name, \\state + at\n"
        "        .set at, at + 8\n"
        "    .endr\n"
        ".endm\n"
        ".macro load_from register, address\n"
        "    mov \\address, \\register\n"
        ".endm\n"
        ".macro store_state state\n"
        "    each_general mov, \\state\n"
        "    mov $\\state + 648, %esp; pushfq\n"
        "    rdfsbase %rax; mov %rax, \\state + 648\n"
        "    rdgsbase %rax; mov %rax, \\state + 656\n"
        "    mov %ds, \\state + 664; mov %es, \\state + 666\n"
        "    mov %fs, \\state + 668; mov %gs, \\state + 670\n"
        "    fxsave64 \\state\n"
        ".endm\n"
        ".macro load_state state\n"
        "    fxrstor64 \\state\n"
        "    mov \\state + 664, %ds; mov \\state + 666, %es\n"
        "    mov \\state + 668, %fs; mov \\state + 670, %gs\n"
        "    mov \\state + 648, %rax; wrfsbase %rax\n"
        "    mov \\state + 656, %rax; wrgsbase %rax\n"
        "    mov $\\state + 640, %esp; popfq\n"
        "    each_general load_from, \\state\n"
        ".endm\n");

/* LOOP and JRCXZ are the branches that need no flags. */
__attribute__((naked)) static void spin_with_state(void)
{
    __asm__("store_state outside; load_state wanted\n"
            "1: xchg %rcx, turns_left; loop 2f; jmp 3f\n"
            "2: xchg %rcx, turns_left; .rept 30; nop; .endr; jmp 1b\n"
            "3: xchg %rcx, turns_left\n"
            "store_state core_found; load_state outside; ret");
}

_Static_assert(ERR_BUSY == 1, "LOOP falls through for this status alone");

__attribute__((naked)) static void sleep_with_state(void)
{
    __asm__(
        "store_state outside; load_state wanted\n"
        "movl %[sleep], %c[doorbell]; jmp 1f\n"
        "1: mov %%rcx, turns_left; mov %c[status], %%ecx; loop 2f\n"
        "mov turns_left, %%rcx; movl %[stall], %c[doorbell]; jmp 1b\n"
        "2: mov turns_left, %%rcx\n"
        "store_state core_found; load_state outside; ret"
        :
        : [sleep] "i"(DTU_SLEEP), [stall] "i"(DTU_STALL),
          [doorbell] "i"(LAYOUT_DTU_PROGRAM + LAYOUT_DTU_DOORBELL_OFFSET),
          [status] "i"(LAYOUT_DTU_PROGRAM + offsetof(DtuRegisters, status)));
}

__attribute__((naked)) void core_record_entry(void)
{
    __asm__("store_state core_found; jmp *core_next_entry");
}

static void choose_state(void)
{
    FloatState *floats = &wanted.floats;
    uint16_t selectors[3] = { 0 };

    random_fill(&wanted, sizeof(wanted));
    wanted.flags = (wanted.flags & FREE_FLAGS) | FIXED_FLAGS;
    floats->control = (floats->control & X87_FREE_CONTROL) | X87_MASKS;
    floats->status &= X87_FREE_STATUS;
    floats->tags &= UINT8_MAX;
    floats->mxcsr = (floats->mxcsr & MXCSR_FREE) | MXCSR_MASKS;
    for (unsigned i = 0; i < LENGTH_OF(floats->stack); i++) {
        floats->stack[i][1] &= UINT16_MAX;
    }
    for (unsigned i = 0; i < LENGTH_OF(wanted.bases); i++) {
        wanted.bases[i] >>= 17; /* canonical */
    }
    __asm__("mov %%cs, %0; mov %%ss, %1"
            : "=m"(selectors[1]), "=m"(selectors[2]));
    for (unsigned i = 0; i < LENGTH_OF(wanted.selectors); i++) {
        wanted.selectors[i] = selectors[random_below(LENGTH_OF(selectors))];
    }
}

#define CHECK_KEPT(field) \
    CHECK(memcmp(&core_found.field, &wanted.field, sizeof(wanted.field)) == 0)

static void check_state(void)
{
    CHECK_KEPT(general);
    CHECK_KEPT(flags);
    CHECK_KEPT(bases);
    CHECK_KEPT(selectors);
    CHECK_KEPT(floats.control);
    CHECK_KEPT(floats.status);
    CHECK_KEPT(floats.tags);
    CHECK_KEPT(floats.stack);
    CHECK_KEPT(floats.mxcsr);
    CHECK_KEPT(floats.sse);
}

void core_hold_spinning(uint64_t turns)
{
    choose_state();
    turns_left = 1 + turns / 16;
    spin_with_state();
    check_state();
}

void core_hold_sleeping(uint64_t nanoseconds)
{
    DtuRegisters *registers = DTU_PROGRAM_REGISTERS;

    choose_state();
    registers->wait_mask = 0;
    registers->timeout = nanoseconds;
    sleep_with_state();
    registers->timeout = 0;
    CHECK_STATUS(registers->status, ERR_TIMED_OUT);
    check_state();
}

void core_holder(uintptr_t pause)
{
    for (;;) {
        core_hold_sleeping(pause);
        progress();
    }
}
