/*
 * What makes sense as each argument of each system call
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "arguments.h"
#include "board.h"
#include "kernel/cap.h"
#include "kernel/space.h"

/* Narrower than any type */
#define DRAM (1U << 16)
#define PAGED (1U << 17)

#define NUMBER(from, count, unit) \
    .lowest = (from), .choices = (count), .scale = (unit)

/* The first that fits counts. */
static const Rule rules[] = {
    { "memory", NUMBER(0, 3, 60 * PAGE), .call = "QUOTA" },
    { "rights", NUMBER(1, 7, 1), .call = "MEMORY" },
    { "rights", NUMBER(1, 3, 1), .call = "ACTIVATE" },
    { "rights", NUMBER(1, 3, 1), .call = "MAP" },
    { "memory", .types = DRAM, .call = "MAP" },
    { "vpe", .types = PAGED, .call = "MAP" },
    { "first", .types = EMPTY, .call = "OBTAIN" },
    { "first", .types = EMPTY, .call = "OPEN" },
    { "first", .types = ~EMPTY, .call = "DELEGATE" },
    { "first", .types = ~EMPTY, .call = "REVOKE" },
    { "endpoint", NUMBER(EP_REPLY, 1, 1), .call = "WATCH" },
    { "flags", NUMBER(0, 2, 1) },
    { "status", NUMBER(0, 2, 1) },
    { "destination", .types = EMPTY },
    { "memory_destination", .types = EMPTY },
    { "source", .types = ~EMPTY },
    { "first", .types = ~0U },
    { "vpe", .types = TYPE(VPE) },
    { "member", .types = TYPE(VPE) },
    { "target", .types = TYPE(VPE) | TYPE(ENDPOINT) },
    { "capability", .types = TYPE(VPE) | TYPE(SEND_GATE) },
    { "gate", .types = TYPE(RECEIVE_GATE) | TYPE(SEND_GATE) | TYPE(MEMORY) |
                       TYPE(SEMAPHORE) },
    { "semaphore", .types = TYPE(SEMAPHORE) },
    { "value", NUMBER(0, 2, 1) },
    { "maximum", NUMBER(1, 2, 1) },
    { "may_wait", NUMBER(0, 2, 1) },
    { "memory", .types = TYPE(MEMORY) },
    { "quota", .types = TYPE(QUOTA) },
    { "service", .types = TYPE(SERVICE) },
    { "session", .types = TYPE(SESSION) },
    { "endpoint", NUMBER(EP_REPLY, 7, 1) },
    { "offset", NUMBER(0, 2, PAGE) },
    { "size", NUMBER(1, 4, PAGE) },
    { "rights", NUMBER(1, RIGHTS_ALL, 1) },
    { "slots", NUMBER(1, 8, 1) },
    { "slot_size", NUMBER(1, 2, SYSCALL_SLOT_SIZE) },
    { "credits", NUMBER(1, 2, 1) },
    { "count", NUMBER(1, 2, 1) },
    { "objects", NUMBER(1, 4, 8) },
    { "kinds", NUMBER(1, 31, 1) },
    { "address", NUMBER(LAYOUT_PROGRAM / PAGE - 1, 4, PAGE) },
    { "group", NUMBER(PE_ANY, 1, 1) },
    { "pe", NUMBER(PE_ANY, 1, 1) },
    { "priority", NUMBER(PLAYERS_PRIORITY - 2, 4, 1) },
    { NULL, NUMBER(0, 4, 1) },
};

#define ARGUMENT_NAME(argument) #argument,
#define SIGNATURE(NAME, name, Name, number, data, text) \
    { #NAME, number, data, { NAME##_ARGUMENTS(ARGUMENT_NAME) NULL } },
const Signature signatures[] = { SYSCALLS(SIGNATURE) };

const Signature *signature_of(SyscallOpcode opcode)
{
    const Signature *call = signatures;

    while (call->opcode != opcode) {
        call++;
    }
    return call;
}

bool ends_a_vpe(const Signature *call)
{
    return call->opcode == SYSCALL_EXIT || call->opcode == SYSCALL_FAULT ||
           call->opcode == SYSCALL_KILL_VPE;
}

const Rule *rule_for(const Signature *call, const char *argument)
{
    const Rule *rule = rules;

    while (rule->argument &&
           (strcmp(rule->argument, argument) != 0 ||
            (rule->call && !strstr(call->name, rule->call)))) {
        rule++;
    }
    return rule;
}

static unsigned types_of(const Cap *cap)
{
    if (!cap) {
        return EMPTY;
    }
    if (cap->type == CAP_MEMORY && cap->memory.owner.vpe == VPE_ID_NONE) {
        return TYPE(MEMORY) | DRAM;
    }
    if (cap->type == CAP_VPE && vpe_is_paged(cap->vpe)) {
        return TYPE(VPE) | PAGED;
    }
    return 1U << cap->type;
}

unsigned find_selectors(const Vpe *vpe, unsigned types,
                        Selector fitting[SELECTORS])
{
    unsigned count = 0;

    fitting[0] = 0;
    for (Selector selector = 0; selector < SELECTORS; selector++) {
        if (types & types_of(cap_find(vpe, selector))) {
            fitting[count++] = selector;
        }
    }
    return count;
}
