/*
 * A VPE finds nothing of the others that use its PE, even from ring 0
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/guest/ring0.h"
#include "tests/guest/switching/core.h"
#include "tests/guest/switching/traffic.h"
#include "util/doorbell.h"

#define ROUNDS 4
#define MARK 0x5ec2e7000

static void fill_registers(uintptr_t unused)
{
    for (;;) {
        core_hold_spinning(10000);
        progress();
    }
}

static void check_entry_state(uintptr_t unused)
{
    static const CoreState zeros;
    const FloatState *floats = &core_found.floats;

    for (unsigned i = 0; i < GENERAL_REGISTERS; i++) {
        CHECK(core_found.general[i] == 0 || i == RCX || i == RSP || i == R11);
    }
    CHECK_EQUAL(core_found.flags, 0x202);
    CHECK_EQUAL(core_found.bases[0] | core_found.bases[1], 0);
    CHECK(!memcmp(core_found.selectors, zeros.selectors,
                  sizeof(zeros.selectors)));
    CHECK_EQUAL(floats->control, 0x37f);
    CHECK_EQUAL(floats->status | floats->tags, 0);
    CHECK_EQUAL(floats->mxcsr, 0x1f80);
    CHECK(!memcmp(floats->stack, zeros.floats.stack, sizeof(floats->stack)));
    CHECK(!memcmp(floats->sse, zeros.floats.sse, sizeof(floats->sse)));
}

SCENE(a_new_vpe_starts_with_clean_registers)
{
    Actor *before = actor_start(0, MIDDLE, fill_registers, 0);
    Actor *actor = actor_create(0, MIDDLE);

    actor_load(actor, check_entry_state, 0);
    CHECK_OK(memory_gate_write(&actor->vpe.memory, (uintptr_t)&core_next_entry,
                               &actor->vpe.entry, sizeof(core_next_entry)));
    actor->vpe.entry = (uintptr_t)core_record_entry;
    await_progress(before, 2);
    CHECK_OK(vpe_start(&actor->vpe));
    actor_finish(actor);
}

/* Those that QEMU's core keeps and the helper has no use for */
static const uint32_t spare_msrs[] = {
    0x174,      0x175,      0x176,             /* SYSENTER */
    0x17a,      0x17b,                         /* machine checks */
    0x400,      0x401,      0x402,      0x403, /* their first bank */
    0x1a0,                                     /* MISC_ENABLE */
    0x200,      0x201,      0x250,      0x258, 0x268, 0x2ff, /* MTRRs */
    0x277,                                                   /* PAT */
    0xc0000083, 0xc0000102, 0xc0000103, /* CSTAR, KERNEL_GS_BASE, TSC_AUX */
    0xc0010117,                         /* VM_HSAVE_PA */
};

typedef struct Hidden {
    uint64_t msrs[LENGTH_OF(spare_msrs)];
    uint64_t debug[6];
    uint64_t page_ends[DTU_SETS]; /* past the DTU's registers */
} Hidden;

static Hidden pristine;
static Hidden seen;

RING0 static volatile uint64_t *page_end(unsigned set)
{
    return (uint64_t *)(LAYOUT_DTU_PROGRAM + set * LAYOUT_DTU_SET_SIZE + PAGE) -
           1;
}

RING0 static void read_hidden(void)
{
    for (unsigned i = 0; i < LENGTH_OF(spare_msrs); i++) {
        uint32_t low;
        uint32_t high;

        __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(spare_msrs[i]));
        seen.msrs[i] = (uint64_t)high << 32 | low;
    }
    __asm__ volatile("mov %%dr0, %0; mov %%dr1, %1; mov %%dr2, %2\n"
                     "mov %%dr3, %3; mov %%dr6, %4; mov %%dr7, %5"
                     : "=r"(seen.debug[0]), "=r"(seen.debug[1]),
                       "=r"(seen.debug[2]), "=r"(seen.debug[3]),
                       "=r"(seen.debug[4]), "=r"(seen.debug[5]));
    for (unsigned set = 0; set < DTU_SETS; set++) {
        seen.page_ends[set] = *page_end(set);
    }
}

/* Some registers take nothing but all zeros and all ones. */
RING0 static void mark_hidden(void)
{
    const uint64_t idle_breakpoint = 0x10000;

    for (unsigned i = 0; i < LENGTH_OF(spare_msrs); i++) {
        uint64_t value = pristine.msrs[i] ? 0 : MARK;

        __asm__ volatile("wrmsr"
                         :
                         : "c"(spare_msrs[i]), "a"(value), "d"(value >> 32));
    }
    __asm__ volatile("mov %0, %%dr0; mov %0, %%dr1; mov %0, %%dr2\n"
                     "mov %0, %%dr3; mov %1, %%dr6; mov %2, %%dr7"
                     :
                     : "r"(MARK), "r"(1UL), "r"(idle_breakpoint));
    for (unsigned set = 0; set < DTU_SETS; set++) {
        *page_end(set) = MARK;
    }
    read_hidden();
}

static void leave_marks(uintptr_t unused)
{
    for (;;) {
        ring0_run(mark_hidden);
        if (seen.debug[0] == MARK && seen.msrs[1] != pristine.msrs[1]) {
            progress();
        }
        take_turns();
    }
}

static void look_for_marks(uintptr_t unused)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        ring0_run(read_hidden);
        for (unsigned i = 0; i < LENGTH_OF(spare_msrs); i++) {
            if (seen.msrs[i] != pristine.msrs[i]) {
                test_fail(__FILE__, __LINE__, "MSR %#x is %#lx", spare_msrs[i],
                          seen.msrs[i]);
            }
        }
        CHECK(!memcmp(seen.debug, pristine.debug, sizeof(seen.debug)));
        CHECK_EQUAL(seen.page_ends[0] | seen.page_ends[1], 0);
        take_turns();
    }
}

static void look_once(uintptr_t unused)
{
    ring0_run(read_hidden);
    napper(SECONDS);
}

static void learn_pristine(void)
{
    Actor *first = actor_start(0, MIDDLE, look_once, 0);

    AWAIT(progress_of(first) > 0);
    CHECK_OK(memory_gate_read(&first->vpe.memory, (uintptr_t)&seen, &pristine,
                              sizeof(pristine)));
}

SCENE(ring_0_finds_no_debug_register_msr_or_dtu_page_of_another)
{
    learn_pristine();
    await_progress(actor_start(0, MIDDLE, leave_marks, 0), 2);
    actor_finish(actor_start(0, MIDDLE, look_for_marks, 0));
}

/* RCTMux saves none of these, so without banks a switch resets them. */
static void check_own_marks(uintptr_t unused)
{
    Hidden expected;

    ring0_run(mark_hidden);
    expected = stage.banks ? seen : pristine;
    for (;;) {
        uint64_t before = own_schedule().switches;

        while (own_schedule().switches == before) {
            take_turns();
        }
        ring0_run(read_hidden);
        CHECK(!memcmp(&seen, &expected, offsetof(Hidden, page_ends)));
        progress();
    }
}

SCENE(debug_registers_and_msrs_outlast_a_switch_only_in_a_bank)
{
    learn_pristine();
    start_spinner(0, MIDDLE);
    start_spinner(0, MIDDLE);
    await_progress(actor_start(0, MIDDLE, check_own_marks, 0), ROUNDS);
}

static void keep_endpoints(uintptr_t channel)
{
    Channel *own = (Channel *)channel;

    CHECK_OK(receive_gate_activate(&own->receiver));
    CHECK_OK(send_gate_send(&own->sender, "secret", 6));
    for (;;) {
        DTU_PROGRAM_REGISTERS->reply_label = MARK;
        DTU_PROGRAM_REGISTERS->miss_answer = MARK;
        spin(2000);
        progress();
    }
}

static void try_endpoints(uintptr_t unused)
{
    DtuRegisters *registers = DTU_PROGRAM_REGISTERS;
    unsigned count = ((const StartHeader *)LAYOUT_START_INFO)->endpoints;
    char byte = 0;

    for (unsigned round = 0; round < ROUNDS; round++) {
        CHECK(registers->reply_label != MARK && registers->miss_answer != MARK);
        for (unsigned index = EP_FIRST_FREE; index < count; index++) {
            CHECK_STATUS(dtu_read(index, 0, &byte, 1), ERR_NO_MEMORY_ENDPOINT);
            CHECK_STATUS(doorbell_run(registers, DTU_SEND, index),
                         ERR_NO_SEND_ENDPOINT);
            CHECK_STATUS(doorbell_run(registers, DTU_FETCH, index),
                         ERR_NO_RECEIVE_ENDPOINT);
        }
        take_turns();
    }
}

SCENE(the_endpoints_and_dtu_registers_of_another_are_gone)
{
    Channel channel = channel_create(2, 8, 2);

    await_progress(actor_start(0, MIDDLE, keep_endpoints, (uintptr_t)&channel),
                   2);
    actor_finish(actor_start(0, MIDDLE, try_endpoints, 0));
}

SCENE(the_dtu_registers_of_a_vpe_that_died_while_suspended_are_gone)
{
    Channel channel = channel_create(2, 8, 2);
    Actor *owner = actor_start(0, LOW, keep_endpoints, (uintptr_t)&channel);

    await_progress(owner, 2);
    start_spinner(0, MIDDLE);
    actor_destroy(owner);
    actor_finish(actor_start(0, MIDDLE, try_endpoints, 0));
}

/* Words that no program uses. A paged core has only the first. */
static void visit_corners(uint64_t expected, uint64_t next)
{
    const uint64_t corners[] = {
        LAYOUT_HELPER_PAGE + PAGE - 8,
        0,
        LAYOUT_DTU_PROGRAM - 8,
        LAYOUT_HELPER - 8,
        LAYOUT_POSIX_END,
        LAYOUT_STACK,
        LAYOUT_START_INFO_END - 8,
    };
    MemoryGate self = { .selector = SEL_MEMORY };

    for (unsigned i = 0; i < (stage.is_paged ? 1 : LENGTH_OF(corners)); i++) {
        uint64_t word;

        CHECK_OK(memory_gate_read(&self, corners[i], &word, sizeof(word)));
        CHECK_EQUAL(word, expected);
        if (next) {
            CHECK_OK(memory_gate_write(&self, corners[i], &next, sizeof(next)));
        }
    }
}

static void mark_corners(uintptr_t unused)
{
    for (uint64_t mark = 0;; mark++) {
        visit_corners(mark, mark + 1);
        progress();
        take_turns();
    }
}

static void check_corners(uintptr_t unused)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        visit_corners(0, 0);
        take_turns();
    }
}

SCENE(no_corner_of_the_memory_passes_to_another_while_it_lives_or_after)
{
    Actor *owner = actor_start(0, MIDDLE, mark_corners, 0);

    await_progress(owner, 2);
    actor_finish(actor_start(0, MIDDLE, check_corners, 0));
    await_progress(owner, 2);
    actor_destroy(owner);
    actor_finish(actor_start(0, MIDDLE, check_corners, 0));
}

SCENE(the_memory_of_a_vpe_that_died_while_suspended_is_gone)
{
    Actor *owner = actor_start(0, LOW, mark_corners, 0);

    await_progress(owner, 2);
    start_spinner(0, MIDDLE);
    actor_destroy(owner);
    actor_finish(actor_start(0, MIDDLE, check_corners, 0));
}
