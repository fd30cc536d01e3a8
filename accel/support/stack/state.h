/*
 * All that a stack core remembers between two instructions
 *
 * It has no pointers, and starts as zeros. It lies in DtuState.cu, so a change
 * here changes DTU_STATE_VERSION.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef STACK_STATE_H
#define STACK_STATE_H

#include "abi/stack.h"

/*
 *   RESET -> SUPERVISOR -> CRASHED
 *              |   ^
 *          rtu v   | trap
 *              USER
 */
typedef enum StackMode {
    STACK_MODE_RESET,
    STACK_MODE_SUPERVISOR,
    STACK_MODE_USER,
    STACK_MODE_CRASHED,
} StackMode;

typedef struct StackRegisters {
    uint64_t pc; /* the next cell to fetch: a word, or an operand */
    uint64_t ir; /* the opcodes that are left of the word */
    uint64_t a;
    uint64_t lb; /* the lowest and the highest address that may be used */
    uint64_t ub;
    uint64_t tpc;
    uint64_t cycles;
    uint64_t instructions;
    uint64_t user_instructions; /* among those */
    uint32_t mode;
    uint32_t cause;
    uint32_t data_depth;
    uint32_t return_depth;
} StackRegisters;

typedef struct StackState {
    StackRegisters registers;
    uint64_t data[STACK_FULL_DEPTH];
    uint64_t returns[STACK_FULL_DEPTH];
} StackState;

#endif
