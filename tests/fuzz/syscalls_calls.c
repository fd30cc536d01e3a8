/*
 * System calls from an input, whose arguments mostly make sense
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/syscalls_calls.h"

#include <string.h>

Selector take_selector(Input *input, const Vpe *vpe, unsigned types)
{
    Selector fitting[SELECTORS];
    unsigned count = find_selectors(vpe, types, fitting);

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
        return signature_of(frequent[form / 3 % LENGTH_OF(frequent)]);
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
