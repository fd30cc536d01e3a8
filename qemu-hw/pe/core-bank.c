/*
 * What an x86 core keeps in a register bank, and its two general sets
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/cputlb.h"
#include "tcg/gate-hooks.h"

#include "core-bank.h"
#include "../memory/memory.h"

QEMU_BUILD_BUG_ON(sizeof(CoreBank) > DTU_MAX_CU_STATE);

BankWindow *core_bank_window(SkerryCore *core)
{
    return (BankWindow *)(core->parent_obj.bytes + BANK_WINDOW);
}

static void store_window(SkerryCore *core, const BankWindow *window)
{
    skerry_element_store(&core->parent_obj, BANK_WINDOW, window,
                         sizeof(*window));
}

void core_bank_clear_window(SkerryCore *core, bool for_vpe)
{
    if (core->banks) {
        store_window(core, &(BankWindow){ .has_banks = for_vpe });
    }
}

/* On the core's thread. Whatever ring 0 has put in the window is its own. */
static void select_set(X86CPU *cpu, bool for_helper)
{
    static const uint8_t order[] = { R_EAX, R_EBX, R_ECX, R_EDX, R_ESI,
                                     R_EDI, R_EBP, R_R8,  R_R9,  R_R10,
                                     R_R11, R_R12, R_R13, R_R14, R_R15 };
    SkerryCore *core = SKERRY_CORE(OBJECT(cpu)->parent);
    BankWindow *window = core_bank_window(core);

    if (!core->banks || !!window->shows_program == for_helper) {
        return;
    }
    window->shows_program = for_helper;
    for (unsigned i = 0; i < ARRAY_SIZE(order); i++) {
        uint64_t other = window->general[i];

        window->general[i] = cpu->env.regs[order[i]];
        cpu->env.regs[order[i]] = other;
    }
}

static void left_ring_3(X86CPU *cpu, uint64_t gate)
{
    if (gate & BIT_ULL(BANK_GATE_BIT)) {
        select_set(cpu, true);
    }
}

static void returned_to_ring_3(X86CPU *cpu)
{
    select_set(cpu, false);
}

void core_bank_init(SkerryCore *core)
{
    static const X86GateHooks hooks = { left_ring_3, returned_to_ring_3 };

    if (core->banks) {
        core->parent_obj.dtu->banks = core->banks;
        core->parent_obj.dtu->cu_size = sizeof(CoreBank);
        x86_gate_hooks = &hooks;
    }
}

void core_bank_save(SkerryCore *core, CoreBank *bank)
{
    CPUState *cpu = core->runner.cpu;
    const CPUX86State *env = cpu_env(cpu);

    memcpy(bank->low, env, sizeof(bank->low));
    memcpy(bank->high, (const char *)env + CORE_BANK_HIGH_START,
           sizeof(bank->high));
    memcpy(bank->mtrr_fixed, env->mtrr_fixed, sizeof(env->mtrr_fixed));
    bank->mtrr_deftype = env->mtrr_deftype;
    memcpy(bank->mtrr_var, env->mtrr_var, sizeof(env->mtrr_var));
    bank->mcg_ctl = env->mcg_ctl;
    memcpy(bank->mce_banks, env->mce_banks, sizeof(env->mce_banks));
    bank->halted = cpu->halted;
    bank->exception_index = cpu->exception_index;
    bank->window = *core_bank_window(core);
}

/*
 * The bank holds what a core like this one had between two instructions, so
 * QEMU's derived flags agree with it. Its pointers to breakpoints are null,
 * since the debug registers set none.
 */
void core_bank_load(SkerryCore *core, const CoreBank *bank)
{
    CPUState *cpu = core->runner.cpu;
    CPUX86State *env = cpu_env(cpu);

    memcpy(env, bank->low, sizeof(bank->low));
    memcpy((char *)env + CORE_BANK_HIGH_START, bank->high, sizeof(bank->high));
    memcpy(env->mtrr_fixed, bank->mtrr_fixed, sizeof(env->mtrr_fixed));
    env->mtrr_deftype = bank->mtrr_deftype;
    memcpy(env->mtrr_var, bank->mtrr_var, sizeof(env->mtrr_var));
    env->mcg_ctl = bank->mcg_ctl;
    memcpy(env->mce_banks, bank->mce_banks, sizeof(env->mce_banks));
    cpu->halted = bank->halted;
    cpu->exception_index = bank->exception_index;
    store_window(core, &bank->window);
    tlb_flush(cpu);
}
