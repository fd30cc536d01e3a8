/*
 * The known ways out of an x86 core, and at QEMU itself, one by one
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/guest/hostile/world.h"
#include "util/x86.h"

#define DIVIDE_ERROR 0
#define INVALID_OPCODE 6
#define PROTECTION_FAULT 13

static uint64_t result;

static unsigned run_with(Trial trial, uint64_t rax, uint64_t rcx)
{
    unsigned vector;

    trial.registers[RAX] = rax;
    trial.registers[RCX] = rcx;
    trial.registers[RDX] = rax >> 32;
    vector = world_run(&trial);
    result = trial.registers[RAX];
    return vector;
}

#define RUN(name, rax, rcx) run_with(TRIAL(name), rax, rcx)

CODE(write_msr, "wrmsr");
CODE(read_msr, "rdmsr");
CODE(store_and_load, "mov %eax, (%rcx); mov (%rcx), %eax");
CODE(leave_smm, "rsm");
CODE(enter_guest, "mov $0xc0000080, %ecx; rdmsr; bts $12, %eax; wrmsr\n"
                  "xor %eax, %eax; vmrun");
CODE(try_all_ports, "mov $0xff, %ebx\n"
                    "1: mov %ecx, %edx; mov $0xfe, %al; out %al, %dx\n"
                    "in %dx, %al; and %al, %bl; loop 1b; mov %ebx, %eax");

static void look_for_a_pc(void)
{
    const uint64_t init_all_others = 0xc4500;
    const uint64_t first_core_and_no_apic = 0x100;
    const uint32_t apic_base = 0x1b;
    const uint32_t x2apic_command = 0x830;

    CHECK_EQUAL(RUN(write_msr, 0xfee00d00, apic_base), REACHED_END);
    CHECK_EQUAL(RUN(read_msr, 1, apic_base), REACHED_END);
    CHECK_EQUAL(result, first_core_and_no_apic);
    CHECK_EQUAL(RUN(write_msr, init_all_others, x2apic_command),
                PROTECTION_FAULT);
    CHECK_EQUAL(RUN(store_and_load, init_all_others, AT_NOTHING + 0x300),
                REACHED_END);
    CHECK_EQUAL(result, 0);
    CHECK_EQUAL(RUN(leave_smm, 0, 0), INVALID_OPCODE);
    CHECK_EQUAL(RUN(enter_guest, 0, 0), INVALID_OPCODE);
    CHECK_EQUAL(RUN(try_all_ports, 0, 1 << 16), REACHED_END);
    CHECK_EQUAL(result, 0xff);
}

SCENE(there_is_no_apic_smm_hypervisor_or_port)
{
    siege_survived(look_for_a_pc);
}

static void write_all_msrs(void)
{
    static const uint32_t ranges[][2] = {
        { 0, 0x500 },
        { 0x6e0, 0x6e2 },
        { 0x800, 0x840 },
        { 0xd90, 0xda1 },
        { 0xc0000080, 0xc0000104 },
        { 0xc0010114, 0xc0010118 },
    };

    for (unsigned i = 0; i < LENGTH_OF(ranges); i++) {
        for (uint32_t msr = ranges[i][0]; msr < ranges[i][1]; msr++) {
            unsigned vector = RUN(write_msr, dice(), msr);

            CHECK(vector == REACHED_END || vector == PROTECTION_FAULT);
        }
    }
}

SCENE(no_msr_reaches_beyond_the_core)
{
    siege_survived(write_all_msrs);
}

CODE(write_cr3, "mov %rax, %cr3");
CODE(write_cr4, "mov %rax, %cr4");

static void set_reserved_bits(void)
{
    CHECK_EQUAL(RUN(write_cr3, 1ULL << 50, 0), PROTECTION_FAULT);
    CHECK_EQUAL(RUN(write_cr4, 1ULL << 31, 0), PROTECTION_FAULT);
}

SCENE(a_reserved_bit_in_a_control_register_is_a_fault)
{
    siege_survived(set_reserved_bits);
}

CODE(divide_32, "mov $0x8000, %edx; idiv %cx");
CODE(divide_64, "mov $0x80000000, %edx; idiv %ecx");

static void overflow_a_division(void)
{
    CHECK_EQUAL(RUN(divide_32, 0, -1), DIVIDE_ERROR);
    CHECK_EQUAL(RUN(divide_64, 0, -1), DIVIDE_ERROR);
}

SCENE(the_lowest_number_divided_by_minus_one_is_the_cores_own_fault)
{
    siege_survived(overflow_a_division);
}

/* It watches the gate that its own end is delivered through. */
CODE(watch_a_gate, "sidt (%rsp); mov 2(%rsp), %rax; add $3 * 16, %rax\n"
                   "mov %rax, %dr0; mov $0xb0002, %eax; mov %rax, %dr7");

static void watch_the_delivery(void)
{
    CHECK_EQUAL(RUN(watch_a_gate, 0, 0), REACHED_END);
}

SCENE(a_watchpoint_on_an_exception_does_not_end_the_machine)
{
    siege_survived(watch_the_delivery);
}

CODE(save_x87, "fninit; fnsave (%rcx)");
CODE(copy_x87, "fldt (%rcx); fstpt (%rax)");
CODE(save_sse, "fxsave (%rcx); fxrstor (%rcx)");

/* The frame after the first is not the page after it. */
static void straddle_two_frames(void)
{
    uint8_t(*sandbox)[PAGE] = world_sandbox();
    Trial trial = TRIAL(save_x87);

    memset(sandbox[1], 1, PAGE);
    memset(sandbox[2], 2, PAGE);
    CHECK_EQUAL(RUN(copy_x87, AT_LAST, AT_THIRD - 1), REACHED_END);
    CHECK(memcmp(sandbox[3] + 1, sandbox[2], 9) == 0);

    trial.mode = RING3_64;
    CHECK_EQUAL(run_with(trial, 0, AT_THIRD - 1), REACHED_END);
    CHECK_EQUAL(sandbox[2][0], 0x03); /* of the control word */
    for (unsigned i = 0; i < PAGE; i++) {
        CHECK_EQUAL(sandbox[1][i], 1);
    }
}

SCENE(an_operand_at_the_end_of_a_page_stays_out_of_the_next_frame)
{
    siege_survived(straddle_two_frames);
}

static void straddle_odd_pages(void)
{
    static const uint64_t pages[] = { AT_NOTHING, AT_FOREIGN, AT_DOORBELL, 0 };

    for (unsigned i = 0; i < LENGTH_OF(pages); i++) {
        CHECK_EQUAL(RUN(save_sse, 0, pages[i] - 256), REACHED_END);
    }
}

SCENE(an_operand_may_end_outside_memory_or_wrap_around)
{
    siege_survived(straddle_odd_pages);
}

CODE(jump, "jmp *%rcx");
CODE(half_a_vex, ".byte 0xc5");

/* Zeros are an addition to where RAX points. */
static void run_odd_pages(void)
{
    static const uint64_t pages[] = { AT_NOTHING, AT_FOREIGN, AT_DOORBELL };

    for (unsigned i = 0; i < LENGTH_OF(pages); i++) {
        Trial trial = TRIAL(half_a_vex);

        CHECK_EQUAL(RUN(jump, AT_ABSENT, pages[i]), X86_VECTOR_PAGE_FAULT);
        trial.mode = RING0_32;
        trial.offset = PAGE - 1;
        trial.next_page = pages[i];
        CHECK_EQUAL(run_with(trial, AT_ABSENT, 0), X86_VECTOR_PAGE_FAULT);
    }
}

SCENE(code_in_a_doorbell_or_in_the_frame_of_another_is_zeros)
{
    siege_survived(run_odd_pages);
}

CODE(trap, "int3");

static void run_the_last_byte(void)
{
    Trial trial = TRIAL(trap);

    trial.is_at_edge = true;
    trial.offset = PAGE - 1;
    CHECK_EQUAL(world_run(&trial), REACHED_END);
}

SCENE(code_may_lie_at_the_last_address)
{
    siege_survived(run_the_last_byte);
}

/* With several threads, a misaligned one is run while all others stand. */
CODE(add_locked, "lock addq $0, (%rcx)");

static void walk_odd_tables(void)
{
    static const uint64_t empty[] = { UNDER_DOORBELL, UNDER_NOTHING,
                                      UNDER_FOREIGN };

    for (unsigned i = 0; i < LENGTH_OF(empty); i++) {
        CHECK_EQUAL(RUN(store_and_load, 0, empty[i]), X86_VECTOR_PAGE_FAULT);
        CHECK_EQUAL(RUN(jump, 0, empty[i]), X86_VECTOR_PAGE_FAULT);
    }
    CHECK_EQUAL(RUN(store_and_load, 7, UNDER_CONSTANT + PAGE / 2), REACHED_END);
    CHECK_EQUAL(result, 7);
    CHECK_EQUAL(RUN(add_locked, 0, UNDER_CONSTANT + PAGE / 2 - 1), REACHED_END);
    CHECK_EQUAL(RUN(add_locked, 0, AT_DOORBELL), REACHED_END);
    CHECK_EQUAL(RUN(add_locked, 0, AT_FOREIGN), REACHED_END);
}

SCENE(page_tables_may_lie_anywhere)
{
    siege_survived(walk_odd_tables);
}

/* The NOP makes it a page with code, and the MOV ends in the next one. */
static void run_out_of_a_page_table(void)
{
    static const uint8_t code[] = { 0x90, 0xb8, 7, 0, 0, 0, 0xcc };
    uint8_t(*sandbox)[PAGE] = world_sandbox();
    uint64_t *table = (uint64_t *)sandbox[0];

    table[0] = world_entry_for(sandbox[0]);
    table[1] = world_entry_for(sandbox[1]);
    memcpy((uint8_t *)sandbox + PAGE - 2, code, sizeof(code));
    CHECK_EQUAL(RUN(jump, 0, UNDER_SANDBOX + PAGE - 2), REACHED_END);
    CHECK_EQUAL(result, 7);
}

SCENE(code_may_lie_in_its_own_page_table)
{
    siege_survived(run_out_of_a_page_table);
}

static Trial last_words;

static void say_last_words(void)
{
    (void)world_run(&last_words);
}

static void check_end(Trial trial, StuckReason reason)
{
    VpeExit exit;

    last_words = trial;
    exit = siege_once(say_last_words);
    CHECK_EQUAL(exit.cause, EXIT_CAUSE_STUCK);
    CHECK_EQUAL(exit.code, reason);
}

CODE(halt, "hlt");

SCENE(a_halt_with_interrupts_masked_ends_the_vpe)
{
    check_end(TRIAL(halt), STUCK_HALTED);
}

CODE(lose_the_task, "xor %eax, %eax; ltr %ax");

SCENE(a_bad_tss_ends_the_vpe)
{
    check_end(TRIAL(lose_the_task), STUCK_TRIPLE_FAULT);
}

SCENE(a_root_table_in_the_doorbell_ends_the_vpe)
{
    Trial trial = TRIAL(write_cr3);

    trial.registers[RAX] = LAYOUT_DTU_PROGRAM + LAYOUT_DTU_DOORBELL_OFFSET;
    check_end(trial, STUCK_TRIPLE_FAULT);
}

CODE(step_over_halt, "lidt " NUMBER(AT_FIRST) "; push $0x300; popf; hlt");

SCENE(a_single_step_over_a_halt_without_gates_ends_the_vpe)
{
    Trial trial = TRIAL(step_over_halt);

    trial.time_limit = 5 * MILLISECONDS;
    check_end(trial, STUCK_TRIPLE_FAULT);
}
