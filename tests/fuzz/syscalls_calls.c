/*
 * System calls from an input
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/syscalls_calls.h"

#include <string.h>

#include "abi/layout.h"
#include "kernel/cap.h"
#include "kernel/space.h"

#define PAGE LAYOUT_PAGE_SIZE
#define MAX_ARGUMENTS 6
#define SELECTORS 40

/* Narrower than any type */
#define DRAM (1U << 16)
#define PAGED (1U << 17)

/* A selector for one of the types, or else a number from a range */
typedef struct Rule {
    const char *argument;
    unsigned types;
    uint64_t lowest, choices, scale;
    const char *call; /* if it is only for those whose names have this */
} Rule;

/* The first that fits counts. */
static const Rule rules[] = {
    { "memory", 0, 0, 3, 60 * PAGE, "QUOTA" },
    { "rights", 0, 1, 7, 1, "MEMORY" },
    { "rights", 0, 1, 3, 1, "ACTIVATE" },
    { "rights", 0, 1, 3, 1, "MAP" },
    { "memory", DRAM, .call = "MAP" },
    { "vpe", PAGED, .call = "MAP" },
    { "first", EMPTY, .call = "OBTAIN" },
    { "first", EMPTY, .call = "OPEN" },
    { "first", ~EMPTY, .call = "DELEGATE" },
    { "first", ~EMPTY, .call = "REVOKE" },
    { "endpoint", 0, EP_REPLY, 1, 1, "WATCH" },
    { "flags", 0, 0, 2, 1 },
    { "status", 0, 0, 2, 1 },
    { "destination", EMPTY },
    { "memory_destination", EMPTY },
    { "source", ~EMPTY },
    { "first", ~0U },
    { "vpe", TYPE(VPE) },
    { "member", TYPE(VPE) },
    { "target", TYPE(VPE) | TYPE(ENDPOINT) },
    { "capability", TYPE(VPE) | TYPE(SEND_GATE) },
    { "gate",
      TYPE(RECEIVE_GATE) | TYPE(SEND_GATE) | TYPE(MEMORY) | TYPE(SEMAPHORE) },
    { "semaphore", TYPE(SEMAPHORE) },
    { "value", 0, 0, 2, 1 },
    { "maximum", 0, 1, 2, 1 },
    { "may_wait", 0, 0, 2, 1 },
    { "memory", TYPE(MEMORY) },
    { "quota", TYPE(QUOTA) },
    { "service", TYPE(SERVICE) },
    { "session", TYPE(SESSION) },
    { "endpoint", 0, EP_REPLY, 7, 1 },
    { "offset", 0, 0, 2, PAGE },
    { "size", 0, 1, 4, PAGE },
    { "rights", 0, 1, RIGHTS_ALL, 1 },
    { "slots", 0, 1, 8, 1 },
    { "slot_size", 0, 1, 2, SYSCALL_SLOT_SIZE },
    { "credits", 0, 1, 2, 1 },
    { "count", 0, 1, 2, 1 },
    { "objects", 0, 1, 4, 8 },
    { "kinds", 0, 1, 31, 1 },
    { "address", 0, LAYOUT_PROGRAM / PAGE - 1, 4, PAGE },
    { "group", 0, PE_ANY, 1, 1 },
    { "pe", 0, PE_ANY, 1, 1 },
    { "priority", 0, PLAYERS_PRIORITY - 2, 4, 1 },
    { NULL, 0, 0, 4, 1 },
};

typedef struct Signature {
    const char *name;
    uint64_t opcode;
    unsigned max_data;
    const char *arguments[MAX_ARGUMENTS + 1];
} Signature;

#define ARGUMENT_NAME(argument) #argument,
#define SIGNATURE(NAME, name, Name, number, data, text) \
    { #NAME, number, data, { NAME##_ARGUMENTS(ARGUMENT_NAME) NULL } },
static const Signature signatures[] = { SYSCALLS(SIGNATURE) };

static const Rule *rule_for(const Signature *call, const char *argument)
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

Selector take_selector(Input *input, const Vpe *vpe, unsigned types)
{
    Selector fitting[SELECTORS] = { 0 };
    unsigned count = 0;

    for (Selector selector = 0; selector < SELECTORS; selector++) {
        if (types & types_of(cap_find(vpe, selector))) {
            fitting[count++] = selector;
        }
    }
    return fitting[take_byte(input) % max_u64(count, 1)];
}

static uint64_t take_argument(Input *input, const Vpe *vpe, const Rule *rule)
{
    if (rule->types) {
        return take_mostly(input, take_selector(input, vpe, rule->types));
    }
    return take_mostly(
        input, (rule->lowest + take_below(input, rule->choices)) * rule->scale);
}

static bool ends_a_vpe(const Signature *call)
{
    return call->opcode == SYSCALL_EXIT || call->opcode == SYSCALL_FAULT ||
           call->opcode == SYSCALL_KILL_VPE;
}

/* Calls that end a VPE are rarer, and those that need many tries come more. */
static const Signature *take_signature(Input *input)
{
    static const SyscallOpcode frequent[] = {
        SYSCALL_ACTIVATE,  SYSCALL_MAP,    SYSCALL_UNMAP,     SYSCALL_DELEGATE,
        SYSCALL_OBTAIN,    SYSCALL_MAP,    SYSCALL_START_VPE, SYSCALL_WATCH,
        SYSCALL_JOIN_GANG, SYSCALL_REVOKE, SYSCALL_JOIN_GANG,
    };
    uint8_t form = take_byte(input);
    const Signature *call = &TAKE_ONE_OF(input, signatures);

    if (form % 3 == 0 || (form < 192 && ends_a_vpe(call))) {
        for (call = signatures;
             call->opcode != frequent[form / 3 % LENGTH_OF(frequent)];) {
            call++;
        }
    }
    return call;
}

size_t take_call(Input *input, const Vpe *caller, uint64_t words[CALL_WORDS])
{
    const Signature *call = take_signature(input);
    size_t count = 1;

    memset(words, 0, CALL_WORDS * sizeof(*words));
    words[0] = call->opcode;
    for (const char *const *name = call->arguments; *name; name++) {
        words[count++] = take_argument(input, caller, rule_for(call, *name));
    }
    words[count] = take_byte(input);
    if (words[count] == UINT8_MAX) {
        words[0] = take_bool(input) ? words[0] : take_number(input);
        return take_below(input, SYSCALL_SLOT_SIZE);
    }
    return count * sizeof(*words) + take_below(input, call->max_data + 1);
}
