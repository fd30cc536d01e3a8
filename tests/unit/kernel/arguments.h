/*
 * What makes sense as each argument of each system call
 *
 * Random calls that keep to this succeed, and build on each other. It goes by
 * the names of the arguments, so a new call in SYSCALLS needs nothing here.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_KERNEL_ARGUMENTS_H
#define TESTS_UNIT_KERNEL_ARGUMENTS_H

#include "kernel/objects.h"

#define MAX_ARGUMENTS 6

/* Those that an argument may name */
#define SELECTORS 40

/* The priorities that are asked for lie around this. */
#define PLAYERS_PRIORITY 10

#define TYPE(name) (1U << CAP_##name)
#define EMPTY 1U

typedef struct Signature {
    const char *name;
    uint64_t opcode;
    unsigned max_data;
    const char *arguments[MAX_ARGUMENTS + 1];
} Signature;

/* A selector for one of the types, or else a number from a range */
typedef struct Rule {
    const char *argument;
    unsigned types;
    uint64_t lowest, choices, scale;
    const char *call; /* if it is only for those whose names have this */
} Rule;

#define COUNT_CALL(...) +1
extern const Signature signatures[0 SYSCALLS(COUNT_CALL)];

const Signature *signature_of(SyscallOpcode opcode);
bool ends_a_vpe(const Signature *call);
const Rule *rule_for(const Signature *call, const char *argument);

/* Returns how many hold one of these types. With none, the first is zero. */
unsigned find_selectors(const Vpe *vpe, unsigned types,
                        Selector fitting[SELECTORS]);

#endif
