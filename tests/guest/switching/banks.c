/*
 * Register banks, from ring 0: a VPE has its own, and reaches no other
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>

#include "abi/bank.h"
#include "abi/external.h"
#include "tests/guest/ring0.h"
#include "tests/guest/switching/core.h"
#include "tests/guest/switching/traffic.h"
#include "util/doorbell.h"

#define WINDOW ((volatile BankWindow *)BANK_WINDOW)
#define MARK 0xba2c0ffee
#define ROUNDS 4
#define PAUSE (100 * MICROSECONDS)

static PeInfo first_pe(void)
{
    PeInfo info;

    CHECK_OK(SYSCALL_QUERY(list_pes, &info, .quota = SEL_QUOTA,
                           .pe = stage.first_pe));
    return info;
}

SCENE(vpes_are_spilled_only_if_they_outnumber_the_banks)
{
    Actor *first = actor_start(0, MIDDLE, yielder, 0);
    uint64_t spills = first_pe().spills;

    for (unsigned i = 1; i < stage.banks; i++) {
        await_progress(actor_start(0, MIDDLE, yielder, 0), ROUNDS);
    }
    CHECK(schedule_of(first).switches >= ROUNDS - 1);
    CHECK_EQUAL(first_pe().banks_in_use, stage.banks);
    CHECK_EQUAL(first_pe().spills, spills);

    await_progress(actor_start(0, MIDDLE, yielder, 0), ROUNDS);
    CHECK(first_pe().spills > spills);
}

static void fill_banks(Actor *owners[], unsigned banks)
{
    CHECK(banks > 0);
    for (unsigned i = 0; i < banks; i++) {
        owners[i] = actor_start(0, MIDDLE, yielder, 0);
        await_progress(owners[i], 2);
    }
    CHECK_EQUAL(first_pe().banks_in_use, banks);
}

/* Those that do not run end first, and each while its capability lasts. */
SCENE(the_banks_of_those_that_have_ended_are_free)
{
    const unsigned banks = stage.banks;
    const uint64_t spills = first_pe().spills;
    Actor *owners[DTU_MAX_BANKS];

    fill_banks(owners, banks);
    for (unsigned left = banks; left-- > 0;) {
        actor_set_priority(owners[0], HIGH);
        await_progress(owners[0], 2);
        CHECK_OK(vpe_kill(&owners[left]->vpe, SIGKILL));
        CHECK_OK(vpe_wait(&owners[left]->vpe));
        CHECK_EQUAL(first_pe().banks_in_use, left);
        actor_destroy(owners[left]);
    }
    fill_banks(owners, banks);
    CHECK_EQUAL(first_pe().spills, spills);
}

static volatile char *untouched;
static uint64_t shown[2], selected[2];

RING0 static void fault_within_the_entry(void)
{
    const unsigned r15 = LENGTH_OF(WINDOW->general) - 1;

    for (unsigned i = 0; i < LENGTH_OF(shown); i++) {
        shown[i] = WINDOW->general[r15];
        selected[i] = WINDOW->shows_program;
        *untouched = 1;
    }
    WINDOW->general[r15]++;
}

static void enter_by_bank(uintptr_t unused)
{
    uint64_t after;

    untouched = fresh_pages(PAGE);
    ring0_prepare(fault_within_the_entry, 1ULL << BANK_GATE_BIT);
    __asm__ volatile("mov %1, %%r15; int3; mov %%r15, %0"
                     : "=r"(after)
                     : "r"(MARK)
                     : "r15", "memory");
    for (unsigned i = 0; i < LENGTH_OF(shown); i++) {
        CHECK_EQUAL(shown[i], MARK);
        CHECK_EQUAL(selected[i], true);
    }
    CHECK_EQUAL(*untouched, 1);
    CHECK_EQUAL(after, MARK + 1);
}

SCENE(the_window_shows_the_program_also_after_a_nested_entry)
{
    actor_finish(actor_start(0, MIDDLE, enter_by_bank, 0));
}

static unsigned marks_seen;

RING0 static void mark_window(void)
{
    for (unsigned i = 0; i < LENGTH_OF(WINDOW->general); i++) {
        WINDOW->general[i] = MARK;
    }
}

RING0 static void count_marks(void)
{
    const volatile uint64_t *page = (uint64_t *)LAYOUT_DTU_HELPER;

    for (unsigned i = 0; i < PAGE / sizeof(*page); i++) {
        marks_seen += page[i] == MARK;
    }
}

static void keep_marking(uintptr_t unused)
{
    for (;;) {
        ring0_run(mark_window);
        progress();
        take_turns();
    }
}

static void look_for_marks(uintptr_t unused)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        ring0_run(count_marks);
        take_turns();
    }
    CHECK_EQUAL(marks_seen, 0);
}

/* Each newcomer gets a bank that was marked: by a spill, and then by an end. */
SCENE(a_bank_has_nothing_of_its_last_owner)
{
    const unsigned banks = stage.banks;
    Actor *owners[DTU_MAX_BANKS];

    for (unsigned i = 0; i < banks; i++) {
        owners[i] = actor_start(0, MIDDLE, keep_marking, 0);
        await_progress(owners[i], 2);
    }
    actor_finish(actor_start(0, MIDDLE, look_for_marks, 0));
    for (unsigned i = 0; i < banks; i++) {
        await_progress(owners[i], 2);
    }
    for (unsigned i = 0; i < banks; i++) {
        actor_destroy(owners[i]);
    }
    actor_finish(actor_start(0, MIDDLE, look_for_marks, 0));
}

static DtuExternal request;
static Status outcome;

RING0 static void issue_request(void)
{
    DtuRegisters *registers = (DtuRegisters *)LAYOUT_DTU_HELPER;

    registers->data_address = (uintptr_t)&request;
    *(volatile uint64_t *)(LAYOUT_DTU_HELPER + LAYOUT_DTU_DOORBELL_OFFSET) =
        DTU_EXTERNAL;
    outcome = *(volatile uint32_t *)&registers->status;
}

static void reach_for_banks(uintptr_t unused)
{
    for (unsigned bank = 0; bank < stage.banks; bank++) {
        for (ExternalOpcode opcode = EXTERNAL_SELECT; opcode <= EXTERNAL_FILL;
             opcode++) {
            request = (DtuExternal){ opcode, stage.first_pe,
                                     .banking = { bank, DTU_FIRST_CONTEXT } };
            ring0_run(issue_request);
            CHECK_STATUS(outcome, ERR_NOT_PRIVILEGED);
        }
    }
}

SCENE(ring_0_can_neither_select_nor_spill_nor_fill)
{
    Actor *bystander = actor_start(0, MIDDLE, core_holder, PAUSE);

    await_progress(bystander, 1);
    actor_finish(actor_start(0, MIDDLE, reach_for_banks, 0));
    await_progress(bystander, 1);
}

RING0 static void wreck_window(void)
{
    for (unsigned i = 0; i < sizeof(BankWindow); i++) {
        ((volatile uint8_t *)WINDOW)[i] = 0xa5;
    }
}

static void return_with_wrecked_window(uintptr_t unused)
{
    ring0_run(wreck_window);
    __builtin_trap();
}

SCENE(a_vpe_that_wrecks_its_window_harms_only_itself)
{
    Actor *bystander = actor_start(0, MIDDLE, core_holder, PAUSE);
    Actor *villain = actor_start(0, MIDDLE, return_with_wrecked_window, 0);

    villain->may_die = true;
    AWAIT(schedule_of(villain).state == RUN_ENDED);
    await_progress(bystander, 2);
}
