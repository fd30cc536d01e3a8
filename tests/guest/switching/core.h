/*
 * Filling and reading all of an x86 core's registers
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_SWITCHING_CORE_H
#define TESTS_GUEST_SWITCHING_CORE_H

#include <stdint.h>

/* As FXSAVE lays it out */
typedef struct FloatState {
    uint16_t control;
    uint16_t status;
    uint16_t tags;
    uint16_t last_opcode;
    uint64_t last_pointers[2];
    uint32_t mxcsr;
    uint32_t mxcsr_mask;
    uint64_t stack[8][2];
    uint64_t sse[16][2];
    uint8_t unused[96];
} __attribute__((aligned(16))) FloatState;

enum {
    RCX = 1,
    RSP = 4,
    R11 = 11,
    GENERAL_REGISTERS = 16
};

typedef struct CoreState {
    FloatState floats;
    uint64_t general[GENERAL_REGISTERS];
    uint64_t flags;
    uint64_t bases[2];     /* FS and GS */
    uint16_t selectors[4]; /* DS, ES, FS and GS */
} CoreState;

/*
 * Each puts random values into all registers, and checks that they are still
 * there after spinning, or after a sleep in the DTU.
 */
void core_hold_spinning(uint64_t turns);
void core_hold_sleeping(uint64_t nanoseconds);

/* A role that advances after each such sleep */
_Noreturn void core_holder(uintptr_t pause);

/* An entry point that fills in core_found, and goes on at core_next_entry */
void core_record_entry(void);
extern CoreState core_found;
extern uint64_t core_next_entry;

#endif
