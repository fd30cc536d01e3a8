/*
 * What an x86 core keeps in a register bank
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_CORE_BANK_H
#define SKERRY_CORE_BANK_H

#include "abi/bank.h"
#include "core.h"

/* The part of CPUX86State that a reset clears, without AMX's unused tiles */
#define CORE_BANK_LOW_SIZE offsetof(CPUX86State, xtilecfg)
#define CORE_BANK_HIGH_START offsetof(CPUX86State, sysenter_cs)
#define CORE_BANK_HIGH_SIZE \
    (offsetof(CPUX86State, end_reset_fields) - CORE_BANK_HIGH_START)

/* All that ring 0 can change. It lies in DtuState.cu. */
typedef struct CoreBank {
    uint8_t low[CORE_BANK_LOW_SIZE];
    uint8_t high[CORE_BANK_HIGH_SIZE];
    uint64_t mtrr_fixed[11];
    uint64_t mtrr_deftype;
    MTRRVar mtrr_var[MSR_MTRRcap_VCNT];
    uint64_t mcg_ctl;
    uint64_t mce_banks[MCE_BANKS_DEF * 4];
    uint32_t halted;
    int32_t exception_index;
    BankWindow window;
} CoreBank;

/* Gives a core that is being realized its banks, if it is to have any. */
void core_bank_init(SkerryCore *core);

/* The window of a VPE that starts, or of none; nothing without banks */
void core_bank_clear_window(SkerryCore *core, bool for_vpe);
BankWindow *core_bank_window(SkerryCore *core);

/* The core stands still. Neither changes whether it runs. */
void core_bank_save(SkerryCore *core, CoreBank *bank);
void core_bank_load(SkerryCore *core, const CoreBank *bank);

#endif
