/*
 * Register banks, as ring 0 of an x86 core sees them
 *
 * A VPE's bank has two sets of general registers: the program's and the
 * helper's. An interrupt or exception in ring 3 selects the helper's if its
 * gate asks for that, and an IRET to ring 3 selects the program's again. RSP is
 * not among them, since a gate changes that anyway. A core has no way to name
 * a bank: only the kernel's external commands do (abi/external.h).
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_BANK_H
#define ABI_BANK_H

#include "abi/layout.h"

/* The bit of a gate that asks for it. x86 has it reserved. */
#define BANK_GATE_BIT 35

/* A BankWindow, in the page of the helper's DTU registers */
#define BANK_WINDOW (LAYOUT_DTU_HELPER + 0x800)

#ifndef __ASSEMBLER__

#include <stdint.h>

/* All zeros on a core without banks */
typedef struct BankWindow {
    /* The set that is not selected: RAX, RBX, RCX, RDX, RSI, RDI, RBP, R8... */
    uint64_t general[15];
    uint64_t shows_program; /* so the helper's is selected */
    uint64_t has_banks;
} BankWindow;

#endif
#endif
