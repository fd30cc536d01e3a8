/*
 * A VPE that does not give up its PE is ended, and the others go on
 *
 * With register banks it is not asked, so all that it can do is halt.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/ring0.h"
#include "tests/guest/switching/core.h"
#include "tests/guest/switching/scene.h"

#define PAUSE MILLISECONDS

/* With a seed, its time limit is in instructions. These cost QEMU least. */
__attribute__((naked)) static void spin_masked(void)
{
    __asm__("cli; 1: .fill 200, 1, 0x90; jmp 1b");
}

__attribute__((naked)) static void halt_masked(void)
{
    __asm__("cli; 1: hlt; jmp 1b");
}

__attribute__((naked)) static void triple_fault(void)
{
    __asm__("push $0; push $0; lidt (%rsp); ud2");
}

__attribute__((naked)) static void wipe_helper_data(void)
{
    __asm__("mov %0, %%edi; mov %1, %%ecx; mov $0xff, %%al; rep stosb\n"
            "sti; 1: hlt; jmp 1b"
            :
            : "i"(LAYOUT_HELPER_DATA), "i"(4 * PAGE));
}

static void misbehave(uintptr_t function)
{
    ring0_run((void (*)(void))function);
}

static void divert_the_interrupt(uintptr_t handler)
{
    /* It must not fault there, with the helper's data as it will be. */
    (void)*(volatile const char *)handler;
    ring0_set_gate(DTU_INTERRUPT_VECTOR, (void (*)(void))handler);
    spinner(0);
}

static ExitCause end_of(Actor *villain, const Actor *bystander)
{
    ExitCause cause;

    villain->may_die = true;
    CHECK_OK(vpe_wait(&villain->vpe));
    cause = villain->vpe.info.exit.cause;
    CHECK_EQUAL(schedule_of(villain).state, RUN_ENDED);
    actor_destroy(villain);
    await_progress(bystander, 2);
    return cause;
}

/* The bystander is suspended meanwhile, and wants the PE back. */
static ExitCause fate_of(Role *role, void (*function)(void))
{
    Actor *bystander = actor_start(0, MIDDLE, core_holder, PAUSE);

    await_progress(bystander, 1);
    return end_of(actor_start(0, MIDDLE, role, (uintptr_t)function), bystander);
}

static void check_switched_regardless(Role *role, void (*function)(void))
{
    Actor *bystander = actor_start(0, MIDDLE, core_holder, PAUSE);
    Actor *villain = actor_start(0, MIDDLE, role, (uintptr_t)function);

    await_progress(bystander, 20);
    CHECK(schedule_of(villain).state != RUN_ENDED);
    CHECK(schedule_of(villain).switches > 0);
}

static void check_deaf(Role *role, void (*function)(void))
{
    if (stage.banks) {
        check_switched_regardless(role, function);
    } else {
        CHECK_EQUAL(fate_of(role, function), EXIT_CAUSE_STUCK);
    }
}

SCENE(a_vpe_that_spins_with_interrupts_masked_loses_its_pe)
{
    check_deaf(misbehave, spin_masked);
}

SCENE(a_vpe_that_halts_is_ended)
{
    CHECK_EQUAL(fate_of(misbehave, halt_masked), EXIT_CAUSE_STUCK);
}

SCENE(a_vpe_that_triple_faults_is_ended)
{
    CHECK_EQUAL(fate_of(misbehave, triple_fault), EXIT_CAUSE_STUCK);
}

SCENE(a_vpe_that_sleeps_with_interrupts_masked_loses_its_pe)
{
    check_deaf(misbehave, ring0_sleep_masked);
}

SCENE(a_vpe_whose_helper_never_returns_from_the_interrupt_loses_its_pe)
{
    Actor *bystander;

    if (!stage.banks) {
        CHECK_EQUAL(fate_of(divert_the_interrupt, halt_masked),
                    EXIT_CAUSE_STUCK);
        return;
    }
    /* A switch raises no interrupt, but a miss of its DTU may. */
    bystander = actor_start(0, MIDDLE, core_holder, PAUSE);
    actor_start(0, MIDDLE, divert_the_interrupt, (uintptr_t)halt_masked)
        ->may_die = true;
    await_progress(bystander, 20);
}

SCENE(a_vpe_that_wipes_its_helper_loses_its_pe)
{
    ExitCause cause;

    if (stage.banks) {
        check_switched_regardless(misbehave, wipe_helper_data);
        return;
    }
    cause = fate_of(misbehave, wipe_helper_data);
    CHECK(cause == EXIT_CAUSE_STUCK || cause == EXIT_CAUSE_FAULTED);
}

/* It gives up the PE, but has saved nothing, or something stale. */
__attribute__((naked)) static void vacate_unsaved(void)
{
    __asm__("1: movl %0, %c1; .fill 200, 1, 0x90; jmp 1b"
            :
            : "i"(DTU_VACATE),
              "i"(LAYOUT_DTU_HELPER + LAYOUT_DTU_DOORBELL_OFFSET));
}

SCENE(a_vpe_that_vacates_without_saving_harms_only_itself)
{
    Actor *bystander = actor_start(0, MIDDLE, core_holder, PAUSE);
    Actor *villain =
        actor_start(0, MIDDLE, misbehave, (uintptr_t)vacate_unsaved);

    villain->may_die = true;
    await_progress(bystander, 10);
}

SCENE(a_vpe_whose_saved_state_is_wiped_harms_only_itself)
{
    Actor *victim = start_spinner(0, LOW);
    Actor *bystander = actor_start(0, MIDDLE, core_holder, PAUSE);
    Actor *hog = start_spinner(0, MIDDLE);
    ExitCause cause;

    victim->may_die = true;
    CHECK_OK(
        memory_gate_clear(&victim->vpe.memory, LAYOUT_HELPER_DATA, 4 * PAGE));
    actor_destroy(hog);
    if (stage.banks) {
        await_progress(bystander,
                       10); /* the victim may never need its helper */
        return;
    }
    cause = end_of(victim, bystander);
    CHECK(cause == EXIT_CAUSE_STUCK || cause == EXIT_CAUSE_FAULTED);
}
