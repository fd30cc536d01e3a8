/*
 * Random system calls from all VPEs at once, each sequence from a seed
 *
 * Arguments mostly make sense, and are otherwise hostile.
 * `./skerry test --seed N` runs one sequence, and --long many more.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "arguments.h"
#include "calls.h"
#include "kernel/cap.h"
#include "kernel/pe.h"
#include "kernel/pool.h"
#include "tests/unit/seed.h"

#define QUOTA (SELECTORS + 1)
#define FRAMES (SELECTORS + 20)
#define PAGED (FRAMES + 1)
#define CALLS 2000

static unsigned successes[LENGTH_OF(signatures)];

/* What each core has sent last on each channel */
static const Signature *asked[CORES + 1][DTU_SETS];

static Selector selector_of_type(const Vpe *vpe, unsigned types)
{
    Selector fitting[SELECTORS];
    unsigned count = find_selectors(vpe, types, fitting);

    return fitting[random_below(max_u64(count, 1))];
}

static uint64_t sensible_value(const Vpe *vpe, const Rule *rule)
{
    return rule->types
               ? selector_of_type(vpe, rule->types)
               : (rule->lowest + random_below(rule->choices)) * rule->scale;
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

    return ends_a_vpe(call) && random_below(8) ? signature_of(SYSCALL_ANSWER)
                                               : call;
}

static Status take_reply(Core *core, DtuSet set)
{
    Status status = collect(core, set);

    if (status == ERR_NONE) {
        successes[asked[core->dtu.element][set] - signatures]++;
    }
    return status;
}

/* Fails while the channel's last call is not answered. */
static Status ask(Core *core, DtuSet set, const void *call, size_t size)
{
    (void)take_reply(core, set);
    TRY(post(core, set, call, size));
    asked[core->dtu.element][set] = signature_of(*(const uint64_t *)call);
    return ERR_NONE;
}

static void answer_request(Core *core, const Vpe *vpe, const Service *service)
{
    Selector offer = selector_of_type(vpe, EMPTY);
    uint64_t status = random_below(8) ? ERR_NONE : ERR_DENIED;

    if (service->asked_for > 0) {
        (void)ask(core, DTU_SET_PROGRAM,
                  MAKE_CALL(CREATE_SESSION, CreateSession, offer, SEL, 0));
    }
    (void)ask(core, DTU_SET_HELPER,
              MAKE_CALL(ANSWER, Answer, SEL, status, offer));
}

static void ask_server(Core *core, const Vpe *vpe)
{
    Selector empty = selector_of_type(vpe, EMPTY);
    Selector session = selector_of_type(vpe, TYPE(SESSION));

    if (!session) {
        (void)ask(core, DTU_SET_PROGRAM,
                  MAKE_CALL(OPEN_SESSION, OpenSession, SEL, SEL_VPE, empty, 1));
    } else if (random_below(2)) {
        (void)ask(core, DTU_SET_PROGRAM,
                  MAKE_CALL(SESSION_OBTAIN, SessionObtain, session, SEL_VPE,
                            empty, 1));
    } else {
        (void)ask(core, DTU_SET_PROGRAM,
                  MAKE_CALL(SESSION_DELEGATE, SessionDelegate, session, SEL_VPE,
                            SEL_MEMORY, 1));
    }
}

/* Chance alone would seldom get a session as far as its answer. */
static bool serve_at_random(Core *core, const Vpe *vpe)
{
    const Cap *cap = cap_find(vpe, SEL);

    if (!cap || cap->type != CAP_SERVICE || vpe->calls[0].message) {
        return false;
    }
    if (!cap->service->server) {
        (void)ask(core, DTU_SET_PROGRAM,
                  MAKE_CALL(SERVE, Serve, SEL, EP_REPLY, 0));
    } else if (cap->service->server == cap && cap->service->awaits_answer) {
        answer_request(core, vpe, cap->service);
    } else if (cap->service->server != cap && random_below(4) == 0) {
        ask_server(core, vpe);
    } else {
        return false;
    }
    return true;
}

/* A call may wait for a server, or have put an end to its own caller. */
static bool may_lack_answer(const Core *core, DtuSet set)
{
    uint64_t opcode = asked[core->dtu.element][set]->opcode;

    return core->running
               ? pe_get(core->dtu.element)->vpe->calls[set].service != NULL
               : opcode == SYSCALL_KILL_VPE || opcode == SYSCALL_REVOKE;
}

/* The kernel has had only this call to serve, and has come to rest. */
static void check_outcome(Core *core, DtuSet set, uint64_t before)
{
    const Signature *call = asked[core->dtu.element][set];
    Status status;

    if (call->opcode == SYSCALL_EXIT || call->opcode == SYSCALL_FAULT) {
        assert_false(core->running);
        successes[call - signatures]++;
        return;
    }
    status = take_reply(core, set);
    if (status == ERR_BUSY) {
        if (!may_lack_answer(core, set)) {
            fail_msg("%s has no answer, and waits for no server", call->name);
        }
    } else if (status != ERR_NONE && fingerprint() != before) {
        fail_msg("%s was refused and changed something", call->name);
    }
}

static void call_at_random(Core *core, const Vpe *vpe, bool alone)
{
    const Signature *call = choose_call();
    DtuSet set = (DtuSet)random_below(DTU_SETS);
    uint64_t words[1 + MAX_ARGUMENTS] = { call->opcode };
    size_t count = 1;
    uint64_t before;

    for (const char *const *name = call->arguments; *name; name++) {
        words[count++] = random_below(20)
                             ? sensible_value(vpe, rule_for(call, *name))
                             : hostile_value();
    }
    if (alone) {
        machine_settle();
    }
    before = fingerprint();
    if (core->running &&
        ask(core, set, words, count * sizeof(words[0])) == ERR_NONE && alone) {
        machine_settle();
        check_outcome(core, set, before);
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
