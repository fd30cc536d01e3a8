/*
 * Random system calls from all VPEs at once, each sequence from a seed
 *
 * Arguments are mostly sensible, going by their names, and otherwise hostile.
 * `./skerry test --seed N` runs one sequence, and --long many more.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "calls.h"
#include "kernel/cap.h"
#include "kernel/pe.h"
#include "kernel/pool.h"
#include "kernel/revoke.h"
#include "tests/unit/seed.h"

#define MAX_ARGUMENTS 6
#define SELECTORS 40
#define QUOTA (SELECTORS + 1)
#define FRAMES (SELECTORS + 20)
#define PAGED (FRAMES + 1)
#define CALLS 2000

typedef struct Signature {
    const char *name;
    uint64_t opcode;
    const char *arguments[MAX_ARGUMENTS + 1];
} Signature;

#define ARGUMENT_NAME(argument) #argument,
#define SIGNATURE(NAME, name, Name, number, data, text) \
    { #NAME, number, { NAME##_ARGUMENTS(ARGUMENT_NAME) NULL } },
static const Signature signatures[] = { SYSCALLS(SIGNATURE) };

static unsigned successes[LENGTH_OF(signatures)];

static uint64_t selector_of_type(const Vpe *vpe, unsigned types)
{
    uint64_t selector = 0;

    for (unsigned tries = 0; tries < 4 * SELECTORS; tries++) {
        const Cap *cap = cap_find(vpe, selector = random_below(SELECTORS));

        if (types & 1U << (cap ? cap->type : 0)) {
            break;
        }
    }
    return selector;
}

static uint64_t sensible_value(const Vpe *vpe, const char *argument)
{
    const unsigned empty = 1;
    static const struct {
        const char *name;
        unsigned types; /* of capability; otherwise a number from a range */
        uint64_t lowest, choices, scale;
    } rules[] = {
        { "destination", .types = empty },
        { "memory_destination", .types = empty },
        { "source", .types = ~empty },
        { "first", .types = empty | 1U << CAP_SESSION | 1U << CAP_SEND_GATE },
        { "vpe", .types = 1U << CAP_VPE },
        { "member", .types = 1U << CAP_VPE },
        { "target", .types = 1U << CAP_VPE | 1U << CAP_ENDPOINT },
        { "capability", .types = 1U << CAP_VPE | 1U << CAP_SEND_GATE },
        { "gate", .types = 1U << CAP_RECEIVE_GATE | 1U << CAP_SEND_GATE |
                           1U << CAP_MEMORY },
        { "memory", .types = 1U << CAP_MEMORY },
        { "quota", .types = 1U << CAP_QUOTA },
        { "service", .types = 1U << CAP_SERVICE },
        { "session", .types = 1U << CAP_SESSION },
        { "semaphore", .types = 1U << CAP_SEMAPHORE },
        { "maximum", 0, 1, 2, 1 },
        { "endpoint", 0, EP_REPLY, 6, 1 },
        { "offset", 0, 0, 2, PAGE },
        { "size", 0, 1, 4, PAGE },
        { "slots", 0, 1, 8, 1 },
        { "slot_size", 0, 1, 1, SYSCALL_SLOT_SIZE },
        { "credits", 0, 1, 2, 1 },
        { "count", 0, 1, 1, 1 },
        { "objects", 0, 1, 3, 8 },
        { "status", 0, 0, 2, ERR_DENIED },
        { "kinds", 0, 1, 7, 1 },
        { "address", 0, LAYOUT_PROGRAM / PAGE - 4, 8, PAGE },
        { "group", 0, PE_ANY, 1, 1 },
        { "pe", 0, PE_ANY, 1, 1 },
    };

    if (strcmp(argument, "rights") == 0) {
        return random_below(2) ? RIGHTS_ALL
                               : RIGHT_READ + random_below(2) * RIGHT_WRITE;
    }
    for (size_t i = 0; i < LENGTH_OF(rules); i++) {
        if (strcmp(rules[i].name, argument) == 0) {
            return rules[i].types
                       ? selector_of_type(vpe, rules[i].types)
                       : (rules[i].lowest + random_below(rules[i].choices)) *
                             rules[i].scale;
        }
    }
    return random_below(2);
}

static uint64_t hostile_value(void)
{
    static const uint64_t values[] = {
        0,
        1,
        2,
        3,
        17,
        PAGE,
        SELECTOR_LIMIT - 1,
        SELECTOR_LIMIT,
        1ULL << 32,
        INT64_MAX,
        UINT64_MAX,
    };

    return values[random_below(LENGTH_OF(values))];
}

/* Changes with any capability, quota or endpoint. */
static uint64_t fingerprint(void)
{
    uint64_t sum = cap_pool.in_use;

    for (unsigned i = 1; pe_get(i); i++) {
        const Vpe *vpe = pe_get(i)->vpe;

        if (vpe) {
            sum = sum * 31 + vpe->info.state + vpe->quota->used.objects +
                  vpe->quota->used.memory;
        }
        for (unsigned endpoint = 0; endpoint < CORE_ENDPOINTS; endpoint++) {
            sum = sum * 31 +
                  rig.elements[i].dtu.state.endpoints[endpoint].generation;
        }
    }
    return sum;
}

static const Signature *choose_call(void)
{
    const Signature *call = &signatures[random_below(LENGTH_OF(signatures))];
    bool ends_a_vpe = call->opcode == SYSCALL_EXIT ||
                      call->opcode == SYSCALL_FAULT ||
                      call->opcode == SYSCALL_KILL_VPE;

    return ends_a_vpe && random_below(8) ? &signatures[SYSCALL_ANSWER] : call;
}

/* Chance alone would seldom get a session as far as its answer. */
static bool serve_at_random(Core *core, const Vpe *vpe)
{
    const Cap *cap = cap_find(vpe, SEL);
    Selector offer = selector_of_type(vpe, 1);
    uint64_t status = random_below(8) ? ERR_NONE : ERR_DENIED;

    if (!cap || cap->type != CAP_SERVICE || vpe->calls[0].message) {
        return false;
    }
    (void)collect(core, DTU_SET_PROGRAM);
    if (!cap->service->server) {
        (void)post(core, DTU_SET_PROGRAM,
                   MAKE_CALL(SERVE, Serve, SEL, EP_REPLY, 0));
    } else if (cap->service->server == cap && cap->service->awaits_answer) {
        if (cap->service->asked_for > 0) {
            (void)post(core, DTU_SET_PROGRAM,
                       MAKE_CALL(CREATE_SESSION, CreateSession, offer, SEL, 0));
        }
        (void)collect(core, DTU_SET_HELPER);
        (void)post(core, DTU_SET_HELPER,
                   MAKE_CALL(ANSWER, Answer, SEL, status, offer));
    } else if (cap->service->server != cap && random_below(4) == 0) {
        (void)post(
            core, DTU_SET_PROGRAM,
            MAKE_CALL(OPEN_SESSION, OpenSession, SEL, SEL_VPE, offer, 1));
    } else {
        return false;
    }
    return true;
}

static void call_at_random(Core *core, const Vpe *vpe, bool alone)
{
    const Signature *call = choose_call();
    DtuSet set = (DtuSet)random_below(DTU_SETS);
    uint64_t words[1 + MAX_ARGUMENTS] = { call->opcode };
    size_t count = 0;
    uint64_t before;
    Status status;

    for (; call->arguments[count]; count++) {
        words[1 + count] = random_below(20)
                               ? sensible_value(vpe, call->arguments[count])
                               : hostile_value();
    }
    if (alone) {
        machine_settle();
    }
    before = fingerprint();
    (void)collect(core, set);
    if (!core->running ||
        post(core, set, words, (1 + count) * sizeof(words[0])) != ERR_NONE ||
        !alone) {
        return;
    }
    machine_settle();
    status = collect(core, set);
    successes[call - signatures] += status == ERR_NONE || status == ERR_BUSY;
    if (status != ERR_NONE && status != ERR_BUSY && fingerprint() != before) {
        fail_msg("%s was refused and changed something", call->name);
    }
}

static void use_endpoint_at_random(Core *core)
{
    unsigned endpoint = EP_FIRST_FREE + random_below(3);

    if (random_below(2)) {
        (void)send_on(core, endpoint);
    } else {
        take_message(core, endpoint);
    }
}

/* Init keeps out of it, but brings in new VPEs that know its service. */
static void add_player(unsigned number)
{
    Selector vpe = QUOTA + 2 + 2 * number;

    (void)revoke_one(init, vpe);
    if (CALL(init, CREATE_VPE, CreateVpe, vpe, vpe + 1, QUOTA, 1U << PE_SPM,
             PE_ANY, PE_ANY) == ERR_NONE) {
        (void)CALL(init, DELEGATE, Delegate, vpe, QUOTA + 1, SEL, 1,
                   RIGHTS_ALL);
        (void)CALL(init, DELEGATE, Delegate, vpe, QUOTA + 2, SEL + 1, 1,
                   RIGHTS_ALL);
        (void)CALL(init, DELEGATE, Delegate, vpe, PAGED, SEL + 2, 1,
                   RIGHTS_ALL);
        (void)CALL(init, DELEGATE, Delegate, vpe, FRAMES, SEL + 3, 1,
                   RIGHTS_ALL);
        (void)CALL(init, START_VPE, StartVpe, vpe, 0);
    }
}

static void play(uint64_t seed)
{
    const unsigned players = 4;
    Resources before;

    machine_boot(seed);
    before = in_use();
    assert_ok(CALL(init, DERIVE_QUOTA, DeriveQuota, QUOTA, SEL_QUOTA,
                   300 * PAGE, 300, 12, RIGHTS_ALL));
    assert_ok(CALL(init, CREATE_SERVICE, CreateService, QUOTA + 1));
    assert_ok(
        CALL(init, CREATE_MEMORY, CreateMemory, FRAMES, 8 * PAGE, RIGHTS_ALL));
    create_paged(init, PAGED, QUOTA);
    for (unsigned i = 0; i < CALLS; i++) {
        unsigned pe = 2 + random_below(CORES - 1);

        if (i < players || random_below(150) == 0) {
            add_player(i % players);
        } else if (rig.elements[pe].running) {
            use_endpoint_at_random(&rig.elements[pe]);
            if (random_below(3) ||
                !serve_at_random(&rig.elements[pe], pe_get(pe)->vpe)) {
                call_at_random(&rig.elements[pe], pe_get(pe)->vpe,
                               random_below(3) == 0);
            }
            machine_step();
        }
    }
    assert_ok(CALL(init, REVOKE, Revoke, QUOTA, PAGED - QUOTA, 0));
    assert_in_use(before);
}

static void random_calls_keep_the_invariants_and_leak_nothing(void **state)
{
    play_seeds("kernel-random", play, 1, rounds(25, 2000));
    if (seed_is_chosen()) {
        return; /* One sequence need not get every call to succeed. */
    }
    for (size_t i = 0; i < LENGTH_OF(signatures); i++) {
        if (successes[i] == 0) {
            fail_msg("no sequence got %s to succeed", signatures[i].name);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(
            random_calls_keep_the_invariants_and_leak_nothing,
            name_failed_seed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
