/*
 * Delegation, revocation, memory and quotas
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "calls.h"
#include "kernel/cap.h"
#include "kernel/pe.h"
#include "kernel/revoke.h"

enum {
    CHILD = SEL,
    GRANDCHILD = SEL + 2,
    MEMORY = SEL + 4,
    OTHER,
    QUOTA,
    MANY
};
enum {
    EP = EP_FIRST_FREE
};

#define THOUSANDS 2000

static void create_page(Core *core)
{
    assert_ok(
        CALL(core, CREATE_MEMORY, CreateMemory, MEMORY, PAGE, READ_WRITE));
}

static Status map_page(Core *core, Selector memory, unsigned rights)
{
    return CALL(core, ACTIVATE, Activate, SEL_VPE, EP, memory, 0, PAGE, rights);
}

static void a_malformed_call_is_refused(void **state)
{
    uint64_t words[8] = { SYSCALL_CREATE_MEMORY };

    assert_status(call_kernel(init, words, 0), ERR_MALFORMED);
    assert_status(call_kernel(init, words, sizeof(CreateMemoryCall) - 1),
                  ERR_MALFORMED);
    assert_status(call_kernel(init, words, sizeof(CreateMemoryCall) + 1),
                  ERR_MALFORMED);
    words[0] = 1ULL << 32;
    assert_status(call_kernel(init, words, 8), ERR_UNKNOWN_CALL);
}

static void a_refusal_names_its_cause_and_its_argument(void **state)
{
    create_page(init);
    assert_refused(
        CALL(init, DERIVE_MEMORY, DeriveMemory, MEMORY, MEMORY, 0, 1, 1),
        ERR_SELECTOR_IN_USE, 1);
    assert_refused(
        CALL(init, DERIVE_MEMORY, DeriveMemory, 1ULL << 32, MEMORY, 0, 1, 1),
        ERR_BAD_SELECTOR, 1);
    assert_refused(
        CALL(init, DERIVE_MEMORY, DeriveMemory, OTHER, MANY, 0, 1, 1),
        ERR_EMPTY_SELECTOR, 2);
    assert_refused(
        CALL(init, DERIVE_MEMORY, DeriveMemory, OTHER, SEL_VPE, 0, 1, 1),
        ERR_WRONG_TYPE, 2);
    assert_refused(CALL(init, DERIVE_MEMORY, DeriveMemory, OTHER, MEMORY, 0, 1,
                        RIGHT_EXECUTE),
                   ERR_NO_RIGHT, 5);
}

static void sizes_and_counts_that_are_zero_or_wrap_are_refused(void **state)
{
    const uint64_t huge = UINT64_MAX;

    create_page(init);
    assert_refused(
        CALL(init, CREATE_MEMORY, CreateMemory, OTHER, 0, READ_WRITE),
        ERR_BAD_ARGUMENT, 2);
    assert_refused(
        CALL(init, CREATE_MEMORY, CreateMemory, OTHER, huge, READ_WRITE),
        ERR_BAD_ARGUMENT, 2);
    assert_refused(CALL(init, DERIVE_MEMORY, DeriveMemory, OTHER, MEMORY, huge,
                        2, READ_WRITE),
                   ERR_OUT_OF_BOUNDS, 3);
    assert_refused(CALL(init, DERIVE_MEMORY, DeriveMemory, OTHER, MEMORY, 2,
                        huge, READ_WRITE),
                   ERR_OUT_OF_BOUNDS, 4);
    assert_refused(CALL(init, DERIVE_MEMORY, DeriveMemory, OTHER, MEMORY, 0, 0,
                        READ_WRITE),
                   ERR_BAD_ARGUMENT, 4);
    assert_refused(
        CALL(init, DELEGATE, Delegate, SEL_VPE, MEMORY, OTHER, 0, READ_WRITE),
        ERR_BAD_ARGUMENT, 4);
    assert_refused(
        CALL(init, DELEGATE, Delegate, SEL_VPE, huge, OTHER, 2, READ_WRITE),
        ERR_BAD_SELECTOR, 2);
    assert_refused(CALL(init, DELEGATE, Delegate, SEL_VPE, 0,
                        SELECTOR_LIMIT - 1, 2, READ_WRITE),
                   ERR_BAD_SELECTOR, 3);
    assert_refused(CALL(init, REVOKE, Revoke, MEMORY, huge, 0),
                   ERR_BAD_ARGUMENT, 2);
    assert_refused(
        CALL(init, CREATE_RECEIVE_GATE, CreateReceiveGate, OTHER, 0, 64),
        ERR_BAD_ARGUMENT, 2);
    assert_refused(CALL(init, CREATE_RECEIVE_GATE, CreateReceiveGate, OTHER, 1,
                        1ULL << 32),
                   ERR_BAD_ARGUMENT, 3);
    assert_refused(
        CALL(init, DERIVE_QUOTA, DeriveQuota, OTHER, SEL_QUOTA, 0, huge, 0, 0),
        ERR_OBJECT_QUOTA, 4);
}

static void derived_memory_reaches_only_its_part(void **state)
{
    create_page(init);
    assert_ok(map_page(init, MEMORY, READ_WRITE));
    *(char *)rig_at(init, INBOX) = 'x';
    assert_ok(access_on(init, DTU_WRITE, EP, 100));

    assert_ok(CALL(init, DERIVE_MEMORY, DeriveMemory, OTHER, MEMORY, 100, 8,
                   RIGHT_READ));
    assert_refused(map_page(init, OTHER, RIGHT_READ), ERR_OUT_OF_BOUNDS, 5);
    assert_refused(
        CALL(init, ACTIVATE, Activate, SEL_VPE, EP, OTHER, 0, 8, READ_WRITE),
        ERR_NO_RIGHT, 6);
    assert_ok(
        CALL(init, ACTIVATE, Activate, SEL_VPE, EP, OTHER, 0, 8, RIGHT_READ));
    *(char *)rig_at(init, INBOX) = 0;
    assert_ok(access_on(init, DTU_READ, EP, 0));
    assert_int_equal(*(char *)rig_at(init, INBOX), 'x');
    assert_status(access_on(init, DTU_READ, EP, 8), ERR_OUT_OF_BOUNDS);
    assert_status(access_on(init, DTU_WRITE, EP, 0), ERR_NOT_WRITABLE);
}

static void memory_is_cleared_before_it_changes_hands(void **state)
{
    for (unsigned round = 0; round < 2; round++) {
        create_page(init);
        assert_ok(map_page(init, MEMORY, READ_WRITE));
        assert_ok(access_on(init, DTU_READ, EP, PAGE - 1));
        assert_int_equal(*(char *)rig_at(init, INBOX), 0);
        *(char *)rig_at(init, INBOX) = 'x';
        assert_ok(access_on(init, DTU_WRITE, EP, PAGE - 1));
        assert_ok(revoke_one(init, MEMORY));
    }
}

static void free_dram_is_found_in_its_gaps_and_joins_again(void **state)
{
    const uint64_t piece = 67 * PAGE;
    Resources before = in_use();
    unsigned count = 0;

    while (CALL(init, CREATE_MEMORY, CreateMemory, MANY + count, piece,
                READ_WRITE) == ERR_NONE) {
        count++;
    }
    assert_int_equal(count, (DRAM_SIZE - before.memory) / piece);
    assert_ok(revoke_one(init, MANY + 1));
    assert_ok(revoke_one(init, MANY + 3));
    assert_refused(
        CALL(init, CREATE_MEMORY, CreateMemory, OTHER, piece + 1, READ_WRITE),
        ERR_NO_MEMORY, 2);
    assert_ok(revoke_one(init, MANY + 2));
    assert_ok(
        CALL(init, CREATE_MEMORY, CreateMemory, OTHER, 3 * piece, READ_WRITE));
    assert_ok(CALL(init, REVOKE, Revoke, SEL, SELECTOR_LIMIT - SEL, 0));
    assert_in_use(before);
}

static void
revocation_reaches_copies_of_copies_and_their_endpoints(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);
    Core *grandchild = spawn(child, GRANDCHILD, SEL_QUOTA);

    create_page(init);
    give(init, CHILD, MEMORY, MEMORY);
    give(child, GRANDCHILD, MEMORY, MEMORY);
    assert_ok(map_page(grandchild, MEMORY, READ_WRITE));
    assert_ok(access_on(grandchild, DTU_READ, EP, 0));

    assert_ok(revoke_one(init, MEMORY));
    assert_status(access_on(grandchild, DTU_READ, EP, 0),
                  ERR_NO_MEMORY_ENDPOINT);
    assert_false(holds(init, MEMORY) || holds(child, MEMORY) ||
                 holds(grandchild, MEMORY));
}

static void obtain_copies_the_other_way_and_can_drop_rights(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    create_page(child);
    assert_ok(CALL(init, OBTAIN, Obtain, CHILD, MEMORY, OTHER, 1, RIGHT_READ));
    assert_true(holds(init, OTHER));
    assert_int_equal(reply.cap.rights, RIGHT_READ);
    assert_ok(revoke_one(child, MEMORY));
    assert_false(holds(init, OTHER));
}

static void the_children_alone_can_be_revoked_again_and_again(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    create_page(init);
    for (unsigned round = 0; round < 3; round++) {
        give(init, CHILD, MEMORY, MEMORY);
        give(init, CHILD, MEMORY, OTHER);
        assert_ok(CALL(init, REVOKE, Revoke, MEMORY, 1, REVOKE_CHILDREN_ONLY));
        assert_false(holds(child, MEMORY) || holds(child, OTHER));
        assert_true(holds(init, MEMORY));
    }
}

/* Gives the child a tree at MANY: 16 chains, or one capability with a fan. */
static Core *grow_tree(bool deep)
{
    const unsigned row = EXCHANGE_MAX_CAPS;
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    create_page(init);
    for (unsigned i = 0; i < row; i++) {
        give(init, CHILD, MEMORY, MANY + i);
    }
    for (unsigned at = MANY; at < MANY + THOUSANDS; at += row) {
        assert_ok(CALL(child, DELEGATE, Delegate, SEL_VPE, deep ? at : MANY,
                       at + row, row, READ_WRITE));
    }
    return child;
}

static void a_chain_thousands_deep_is_revoked(void **state)
{
    Resources before = in_use();

    assert_ok(CALL(init, CREATE_MEMORY, CreateMemory, MANY, PAGE, READ_WRITE));
    for (unsigned at = MANY; at < MANY + THOUSANDS; at++) {
        give(init, SEL_VPE, at, at + 1);
    }
    assert_ok(revoke_one(init, MANY));
    assert_in_use(before);
}

static void
a_fan_thousands_wide_is_revoked_while_others_are_served(void **state)
{
    Core *child = grow_tree(false);
    unsigned served = 0;

    POST(init, REVOKE, Revoke, MEMORY, 1, 0);
    machine_step();
    while (collect(init, DTU_SET_PROGRAM) == ERR_BUSY) {
        POST(child, NOOP, Noop, );
        machine_step();
        machine_step();
        assert_ok(collect(child, DTU_SET_PROGRAM));
        served++;
    }
    assert_true(served >= THOUSANDS / REVOKE_STEP_SIZE / 2);
    assert_false(holds(child, MANY + THOUSANDS));
}

static Status call_meanwhile(Core *core, const void *call, size_t size)
{
    assert_ok(post(core, DTU_SET_PROGRAM, call, size));
    machine_step();
    machine_step();
    return collect(core, DTU_SET_PROGRAM);
}

static void nothing_escapes_from_a_subtree_that_is_being_revoked(void **state)
{
    const Selector last = MANY + EXCHANGE_MAX_CAPS - 1;
    Core *child = grow_tree(true);

    POST(init, REVOKE, Revoke, MEMORY, 1, 0);
    machine_step();
    assert_ok(call_meanwhile(child, MAKE_CALL(DELEGATE, Delegate, SEL_VPE, last,
                                              OTHER, 1, READ_WRITE)));
    assert_ok(call_meanwhile(child, MAKE_CALL(ACTIVATE, Activate, SEL_VPE, EP,
                                              OTHER, 0, 1, READ_WRITE)));
    assert_ok(post(
        init, DTU_SET_HELPER,
        MAKE_CALL(DELEGATE, Delegate, SEL_VPE, MEMORY, OTHER, 1, READ_WRITE)));
    POST(child, REVOKE, Revoke, last, 1, REVOKE_CHILDREN_ONLY);
    machine_settle();

    assert_refused(collect(init, DTU_SET_HELPER), ERR_REVOKED, 2);
    assert_ok(collect(init, DTU_SET_PROGRAM));
    assert_ok(collect(child, DTU_SET_PROGRAM));
    assert_false(holds(child, OTHER));
    assert_status(access_on(child, DTU_READ, EP, 0), ERR_NO_MEMORY_ENDPOINT);
}

/* A chain that takes the walk several steps ends in a VPE that stays. */
static void a_revocation_outlives_its_caller(void **state)
{
    Resources before = in_use();
    Core *child = spawn(init, CHILD, SEL_QUOTA);
    Core *holder = spawn(init, GRANDCHILD, SEL_QUOTA);
    const Vpe *caller = pe_get(child->dtu.element)->vpe;
    const Selector last = MANY + 4 * REVOKE_STEP_SIZE;

    create_page(init);
    give(init, CHILD, MEMORY, MANY);
    for (Selector at = MANY; at < last; at++) {
        give(child, SEL_VPE, at, at + 1);
    }
    give(init, CHILD, GRANDCHILD, OTHER);
    give(child, OTHER, last, MEMORY);
    assert_ok(map_page(holder, MEMORY, READ_WRITE));

    POST(child, REVOKE, Revoke, MANY, 1, 0);
    machine_step();
    machine_step();
    assert_ok(call_meanwhile(init, MAKE_CALL(KILL_VPE, KillVpe, CHILD, 9)));
    assert_false(child->running);

    /* The caller died just before the walk's third step, which has gone on. */
    assert_true(cap_find(caller, MANY + 5 * REVOKE_STEP_SIZE / 2)->is_dying);
    assert_ok(access_on(holder, DTU_READ, EP, 0));

    machine_settle();
    assert_int_equal(caller->info.state, VPE_DEAD);
    assert_status(access_on(holder, DTU_READ, EP, 0), ERR_NO_MEMORY_ENDPOINT);
    assert_false(holds(holder, MEMORY));
    assert_true(holds(init, MEMORY));
    assert_ok(CALL(init, REVOKE, Revoke, SEL, MANY - SEL, 0));
    assert_in_use(before);
}

static void a_vpe_can_revoke_all_that_it_depends_on(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    spawn(child, GRANDCHILD, SEL_QUOTA);
    create_page(child);
    assert_ok(map_page(child, MEMORY, READ_WRITE));
    assert_ok(revoke_one(child, SEL_VPE));
    assert_status(access_on(child, DTU_READ, EP, 0), ERR_NO_MEMORY_ENDPOINT);
    assert_ok(revoke_one(child, SEL_QUOTA));
    assert_int_equal(in_use().vpes, 2);
    assert_ok(CALL(child, REVOKE, Revoke, 0, SELECTOR_LIMIT, 0));
    assert_ok(CALL(child, NOOP, Noop, ));
}

static void exhaustion_is_an_error_for_the_caller_alone(void **state)
{
    Resources before = in_use();
    Core *child;

    assert_ok(
        CALL(init, DERIVE_QUOTA, DeriveQuota, QUOTA, SEL_QUOTA, PAGE, 8, 1, 0));
    child = spawn(init, CHILD, QUOTA);
    assert_refused(CALL(child, LIST_PES, ListPes, SEL_QUOTA, 0), ERR_NO_RIGHT,
                   1);
    assert_refused(CALL(child, CREATE_VPE, CreateVpe, GRANDCHILD, OTHER,
                        SEL_QUOTA, PE_KINDS_X86, PE_ANY, PE_ANY),
                   ERR_VPE_QUOTA, 3);
    create_page(child);
    assert_refused(
        CALL(child, CREATE_MEMORY, CreateMemory, OTHER, 1, READ_WRITE),
        ERR_MEMORY_QUOTA, 2);
    assert_refused(
        CALL(child, DERIVE_QUOTA, DeriveQuota, OTHER, SEL_QUOTA, 0, 4, 0, 0),
        ERR_OBJECT_QUOTA, 4);
    assert_ok(
        CALL(child, DERIVE_QUOTA, DeriveQuota, OTHER, SEL_QUOTA, 0, 3, 0, 0));
    assert_refused(CALL(child, CREATE_SERVICE, CreateService, MANY),
                   ERR_OBJECT_QUOTA, 1);
    assert_refused(CALL(init, DELEGATE, Delegate, CHILD, 0, MANY, 1, 0),
                   ERR_OBJECT_QUOTA, 3);
    assert_ok(CALL(init, CREATE_SERVICE, CreateService, MANY));

    assert_ok(revoke_one(init, MANY));
    assert_ok(revoke_one(init, QUOTA));
    assert_false(child->running);
    assert_in_use(before);
}

static void shared_quotas_draw_on_their_parent_as_they_go(void **state)
{
    Resources before = in_use();
    Core *first;
    Core *second;

    assert_ok(CALL(init, DERIVE_QUOTA, DeriveQuota, QUOTA, SEL_QUOTA, 3 * PAGE,
                   32, 2, 0));
    for (Selector shared = MANY; shared < MANY + 2; shared++) {
        assert_ok(CALL(init, SHARE_QUOTA, ShareQuota, shared, QUOTA, 2 * PAGE,
                       UINT64_MAX, 1, 0));
    }
    first = spawn(init, CHILD, MANY);
    second = spawn(init, GRANDCHILD, MANY + 1);
    assert_refused(
        CALL(first, CREATE_MEMORY, CreateMemory, OTHER, 3 * PAGE, READ_WRITE),
        ERR_MEMORY_QUOTA, 2);
    assert_ok(
        CALL(first, CREATE_MEMORY, CreateMemory, OTHER, 2 * PAGE, READ_WRITE));
    create_page(second);
    assert_refused(
        CALL(second, CREATE_MEMORY, CreateMemory, OTHER, PAGE, READ_WRITE),
        ERR_MEMORY_QUOTA, 2);

    assert_ok(revoke_one(init, MANY));
    assert_false(first->running);
    assert_ok(
        CALL(second, CREATE_MEMORY, CreateMemory, OTHER, PAGE, READ_WRITE));
    assert_ok(revoke_one(init, QUOTA));
    assert_in_use(before);
}

static void a_payer_names_each_shared_quota_that_it_lies_in(void **state)
{
    PayerInfo outer = { 0 };
    Selector last = SEL_QUOTA;

    for (unsigned depth = 0; depth < QUOTA_MAX_DEPTH; depth++) {
        Selector shared = MANY + 2 * depth;

        assert_ok(CALL(init, SHARE_QUOTA, ShareQuota, shared, last, PAGE, depth,
                       0, 0));
        assert_memory_equal(&reply.payer, &outer, depth * sizeof(PayerLevel));
        assert_int_not_equal(reply.payer.levels[depth].id, 0);
        assert_int_equal(reply.payer.levels[depth].limit.objects, depth);
        outer = reply.payer;

        /* A quota that is split off is no way out. */
        last = shared + 1;
        assert_ok(
            CALL(init, DERIVE_QUOTA, DeriveQuota, last, shared, 0, 0, 0, 0));
    }
    assert_refused(CALL(init, SHARE_QUOTA, ShareQuota, OTHER, last, 0, 0, 0, 0),
                   ERR_QUOTA_TOO_DEEP, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_malformed_call_is_refused),
        TEST(a_refusal_names_its_cause_and_its_argument),
        TEST(sizes_and_counts_that_are_zero_or_wrap_are_refused),
        TEST(derived_memory_reaches_only_its_part),
        TEST(memory_is_cleared_before_it_changes_hands),
        TEST(free_dram_is_found_in_its_gaps_and_joins_again),
        TEST(revocation_reaches_copies_of_copies_and_their_endpoints),
        TEST(obtain_copies_the_other_way_and_can_drop_rights),
        TEST(the_children_alone_can_be_revoked_again_and_again),
        TEST(a_chain_thousands_deep_is_revoked),
        TEST(a_fan_thousands_wide_is_revoked_while_others_are_served),
        TEST(nothing_escapes_from_a_subtree_that_is_being_revoked),
        TEST(a_revocation_outlives_its_caller),
        TEST(a_vpe_can_revoke_all_that_it_depends_on),
        TEST(exhaustion_is_an_error_for_the_caller_alone),
        TEST(shared_quotas_draw_on_their_parent_as_they_go),
        TEST(a_payer_names_each_shared_quota_that_it_lies_in),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
