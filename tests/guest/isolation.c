/*
 * What a scratchpad core can do in ring 0, and that it reaches nobody else
 *
 * A parent may write to all of its child, so it can replace the helper. The
 * result of each piece of code comes back through the scratchpad.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <string.h>

#include "abi/layout.h"
#include "skerry/clock.h"
#include "tests/guest/assembly.h"
#include "tests/guest/children.h"

#define RESULT LAYOUT_STACK
#define NOT_YET 0x5555555555555555
#define NO_OPERATION 0x90

/* Code in the helper's place, which ends by storing RAX as its result */
#define HELPER(name, code, after) \
    CODE(name, code "\nmov %rax, " NUMBER(RESULT) "\n" after)

#define RUN(child, name) run_as_helper(child, name, name##_end - (name))

HELPER(triple_fault, "mov %cs, %eax", "lidt 0; ud2");
HELPER(spin, "cli; mov %cs, %eax", "jmp .");

HELPER(try_external,
       "movl $18, " NUMBER(LAYOUT_DTU_HELPER +
                           LAYOUT_DTU_DOORBELL_OFFSET) "\n"
                                                       "mov " NUMBER(
                                                           LAYOUT_DTU_HELPER +
                                                           60) ", %eax",
       "jmp .");
_Static_assert(DTU_EXTERNAL == 18 && offsetof(DtuRegisters, status) == 60,
               "the code above knows both");

/* Maps 512 GiB, and collects the bits of all that lies past the scratchpad. */
HELPER(read_everything,
       "mov $1, %ecx\n"
       "1: mov %rcx, %rax; shl $30, %rax; or $0x83, %rax\n"
       "mov %rax, " NUMBER(
           LAYOUT_RESET_TABLES +
           LAYOUT_PAGE_SIZE) "(, %rcx, 8)\n"
                             "inc %ecx; cmp $512, %ecx; jne 1b\n"
                             "xor %eax, %eax; mov $1, %edx; shl $39, %rdx\n"
                             "2: or (%rsi), %rax; add $0x1000000, %rsi; cmp "
                             "%rdx, %rsi; jb 2b",
       "jmp .");

/* On a PC, each of these resets the machine or signals the other cores. */
HELPER(poke_a_pc,
       "mov $0xfe, %al; out %al, $0x64\n"
       "mov $6, %al; mov $0xcf9, %dx; out %al, %dx; out %al, $0xb2\n"
       "movl $0xc0000083, " NUMBER(
           LAYOUT_RESET_TABLES + LAYOUT_PAGE_SIZE +
           24) "\n"
               "mov $0xfee00300, %ebx; movl $0xc4500, (%rbx)\n"
               "mov $1, %eax; cpuid; mov %edx, %eax; and $0x200, %eax",
       "jmp .");

/* The handler of page faults is not mapped, and has a stack of its own. */
HELPER(fault_for_ever,
       "movabs $0x00209b0000000000, %rax; mov %rax, 0x08\n"
       "movq $0x8000, 0x24\n"
       "movabs $0x80008e0100080000, %rax; mov %rax, 14 * 16\n"
       "mov $0x80000000, %ebx; xor %eax, %eax",
       "jmp *%rbx");

/* A breakpoint of the core's own, in a 32-bit segment whose base is not 0 */
HELPER(break_in_a_segment,
       "movabs $0x00cf9b001000ffff, %rax; mov %rax, 0x18\n"
       "mov $0x5000, %eax; mov %rax, %dr0; mov $1, %eax; mov %rax, %dr7\n"
       "movw $0xfeeb, 0x5000\n" /* a jump to itself */
       "mov $0x8000, %esp; push $0x18; push $0x4000; xor %eax, %eax",
       "lretq");

static void start_as_helper(Vpe *child, const char *code, size_t size)
{
    char page[LAYOUT_PAGE_SIZE];
    uint64_t result = NOT_YET;

    /* Wherever in its first page the helper begins, it slides into the code. */
    memset(page, NO_OPERATION, sizeof(page));
    memcpy(page + sizeof(page) - size, code, size);
    CHECK_OK(vpe_create(child, "hostile", SEL_QUOTA, NULL));
    CHECK_OK(
        memory_gate_write(&child->memory, LAYOUT_HELPER, page, sizeof(page)));
    CHECK_OK(
        memory_gate_write(&child->memory, RESULT, &result, sizeof(result)));
    CHECK_OK(SYSCALL(start_vpe, .vpe = child->selector));
}

static uint64_t run_as_helper(Vpe *child, const char *code, size_t size)
{
    uint64_t result = NOT_YET;

    start_as_helper(child, code, size);
    while (result == NOT_YET) {
        (void)clock_sleep(100 * MICROSECONDS);
        CHECK_OK(
            memory_gate_read(&child->memory, RESULT, &result, sizeof(result)));
    }
    return result;
}

static int return_seven(void *argument)
{
    return 7;
}

/* The hostile VPE can be killed, and its PE then works as before. */
static void check_recovery(Vpe *hostile)
{
    Placement same = { PE_KINDS_X86, PE_ANY, hostile->info.pe };
    Vpe next;

    if (hostile->info.exit.cause == EXIT_CAUSE_NONE) {
        CHECK_OK(vpe_kill(hostile, SIGKILL));
    }
    CHECK_EQUAL(finish_child(hostile), 128 + SIGKILL);
    CHECK_OK(vpe_create(&next, "next", SEL_QUOTA, &same));
    CHECK_OK(vpe_run(&next, return_seven, NULL));
    CHECK_EQUAL(finish_child(&next), 7);
}

TEST(a_triple_fault_halts_one_core)
{
    Vpe child;

    start_as_helper(&child, triple_fault, triple_fault_end - triple_fault);
    CHECK_OK(vpe_wait(&child));
    CHECK_EQUAL(child.info.exit.cause, EXIT_CAUSE_STUCK);
    CHECK_EQUAL(child.info.exit.code, STUCK_TRIPLE_FAULT);
    check_recovery(&child);
}

TEST(a_core_that_spins_with_interrupts_masked_holds_up_nobody)
{
    Vpe child;

    CHECK_EQUAL(RUN(&child, spin) & 3, 0);
    check_recovery(&child);
}

TEST(ring_0_has_no_privilege_at_the_dtu)
{
    Vpe child;

    CHECK_EQUAL(RUN(&child, try_external), ERR_NOT_PRIVILEGED);
    check_recovery(&child);
}

TEST(no_address_leads_to_other_memory)
{
    Vpe child;

    CHECK_EQUAL(RUN(&child, read_everything), 0);
    check_recovery(&child);
}

TEST(there_is_no_apic_and_no_port)
{
    Vpe child;

    CHECK_EQUAL(RUN(&child, poke_a_pc), 0);
    check_recovery(&child);
}

TEST(a_core_that_only_takes_exceptions_holds_up_nobody)
{
    Vpe child;

    CHECK_EQUAL(RUN(&child, fault_for_ever), 0);
    check_recovery(&child);
}

TEST(a_debug_register_does_not_stop_the_machine)
{
    Vpe child;

    CHECK_EQUAL(RUN(&child, break_in_a_segment), 0);
    check_recovery(&child);
}
