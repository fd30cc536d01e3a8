/*
 * VPEs, gates and endpoints
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "calls.h"

enum {
    CHILD = SEL,
    OTHER = SEL + 2,
    RECEIVER = SEL + 4,
    SENDER,
    COPY,
    MANY
};
enum {
    EP_IN = EP_FIRST_FREE,
    EP_OUT,
    EP_SPARE
};

static Status create_vpe(Selector vpe, uint64_t kinds, uint64_t group,
                         uint64_t pe)
{
    return CALL(init, CREATE_VPE, CreateVpe, vpe, vpe + 1, SEL_QUOTA, kinds,
                group, pe);
}

static void watch(Core *core, Selector selector)
{
    assert_ok(CALL(core, WATCH, Watch, selector, EP_IN, 0));
}

static Notice notice_at(Core *core)
{
    const Notice *notice = take_message(core, EP_IN);

    assert_non_null(notice);
    return notice ? *notice : (Notice){ 0 };
}

static Status activate(Core *core, unsigned endpoint, Selector gate)
{
    return CALL(core, ACTIVATE, Activate, SEL_VPE, endpoint, gate, INBOX, 0, 0);
}

/* Gives a new child a send gate with one credit, for a gate of init's. */
static Core *connect_child(void)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    listen_on(init, RECEIVER, EP_IN);
    assert_ok(
        CALL(init, CREATE_SEND_GATE, CreateSendGate, SENDER, RECEIVER, 7, 1));
    give(init, CHILD, SENDER, SENDER);
    assert_ok(activate(child, EP_OUT, SENDER));
    return child;
}

static void init_is_loaded_and_started_through_its_helper(void **state)
{
    assert_true(init->running);
    assert_int_equal(init->start.entry, LAYOUT_HELPER);
    assert_int_equal(init->start.arguments[0], LAYOUT_PROGRAM);
    assert_memory_equal(rig_at(init, LAYOUT_HELPER), "\177ELF", 4);
    assert_memory_equal(rig_at(init, LAYOUT_PROGRAM), "\177ELF", 4);
    assert_true(holds(init, SEL_FIRST_FREE + 1));
    assert_false(rig.elements[rig.count - 1].dtu.state.privileged);
}

static void a_pe_is_chosen_by_kind_group_or_number(void **state)
{
    const unsigned port = 1U << PE_HOST_PORT;

    assert_ok(create_vpe(CHILD, port, PE_ANY, PE_ANY));
    assert_int_equal(reply.vpe.kind, PE_HOST_PORT);
    assert_status(create_vpe(OTHER, port, PE_ANY, PE_ANY), ERR_NO_FREE_PE);
    assert_ok(create_vpe(OTHER, 1U << PE_SPM, CORES, PE_ANY));
    assert_int_equal(reply.vpe.pe, CORES);
    assert_ok(create_vpe(MANY, 1U << PE_SPM, PE_ANY, 5));
    assert_int_equal(reply.vpe.pe, 5);
    assert_status(create_vpe(RECEIVER, 1U << PE_SPM, PE_ANY, 0),
                  ERR_NO_SUCH_PE);
    assert_status(create_vpe(RECEIVER, 0, PE_ANY, PE_ANY), ERR_NO_SUCH_PE);
}

static void running_out_of_pes_leaks_nothing(void **state)
{
    Resources full;

    for (unsigned i = 1; i < CORES; i++) {
        spawn(init, MANY + 2 * i, SEL_QUOTA);
    }
    full = in_use();
    assert_status(create_vpe(CHILD, 1U << PE_SPM, PE_ANY, PE_ANY),
                  ERR_NO_FREE_PE);
    assert_in_use(full);
    assert_ok(CALL(init, KILL_VPE, KillVpe, MANY + 2, 9));
    assert_ok(create_vpe(CHILD, 1U << PE_SPM, PE_ANY, PE_ANY));
}

static void watchers_learn_how_a_vpe_ended(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);
    Core *other = spawn(init, OTHER, SEL_QUOTA);
    VpeExit exit;

    listen_on(init, RECEIVER, EP_IN);
    watch(init, CHILD);
    assert_refused(CALL(init, WATCH, Watch, CHILD, EP_IN, 0),
                   ERR_ALREADY_WATCHED, 1);
    assert_refused(CALL(init, START_VPE, StartVpe, CHILD, 0), ERR_VPE_STARTED,
                   1);
    assert_null(take_message(init, EP_IN));
    assert_status(CALL(child, EXIT, Exit, 42), ERR_BUSY);
    exit = notice_at(init).exit;
    assert_true(exit.cause == EXIT_CAUSE_EXITED && exit.code == 42);

    watch(init, OTHER);
    assert_ok(
        post(other, DTU_SET_HELPER, MAKE_CALL(FAULT, Fault, 14, 6, 8, 99)));
    machine_settle();
    exit = notice_at(init).exit;
    assert_memory_equal(&exit, (&(VpeExit){ EXIT_CAUSE_FAULTED, 14, 6, 8, 99 }),
                        sizeof(exit));
}

static void
a_wait_for_a_child_that_is_invalid_revoked_or_gone_ends(void **state)
{
    listen_on(init, RECEIVER, EP_IN);
    assert_refused(CALL(init, WATCH, Watch, CHILD, EP_IN, 0),
                   ERR_EMPTY_SELECTOR, 1);
    assert_refused(CALL(init, WATCH, Watch, SEL_QUOTA, EP_IN, 0),
                   ERR_WRONG_TYPE, 1);

    spawn(init, CHILD, SEL_QUOTA);
    assert_refused(CALL(init, WATCH, Watch, CHILD, EP_OUT, 0),
                   ERR_NO_RECEIVE_ENDPOINT, 2);
    give(init, SEL_VPE, CHILD, COPY);
    watch(init, COPY);
    assert_ok(revoke_one(init, COPY));
    assert_status((Status)notice_at(init).status, ERR_REVOKED);

    assert_ok(CALL(init, KILL_VPE, KillVpe, CHILD, 9));
    assert_refused(CALL(init, KILL_VPE, KillVpe, CHILD, 9), ERR_VPE_DEAD, 1);
    watch(init, CHILD);
    assert_int_equal(notice_at(init).exit.code, 9);
}

static void a_vpe_takes_all_its_descendants_along(void **state)
{
    Resources before = in_use();
    Core *core = init;

    for (unsigned i = 1; i < CORES; i++) {
        core = spawn(core, CHILD, SEL_QUOTA);
        assert_ok(CALL(core, CREATE_MEMORY, CreateMemory, MANY, PAGE, 0));
    }
    assert_ok(revoke_one(init, CHILD));
    assert_false(core->running);
    assert_in_use(before);
}

static void a_vpe_can_kill_its_own_parent(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);
    Core *grandchild = spawn(child, OTHER, SEL_QUOTA);

    give(child, OTHER, SEL_VPE, COPY);
    (void)CALL(grandchild, KILL_VPE, KillVpe, COPY, 9);
    assert_false(child->running || grandchild->running);
}

static void the_next_vpe_on_a_pe_finds_nothing_of_the_last(void **state)
{
    static const char zeros[PAGE];
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    assert_ok(CALL(init, ACTIVATE, Activate, SEL_VPE, EP_OUT, CHILD + 1, 0,
                   PAGE, RIGHT_READ));
    assert_ok(access_on(init, DTU_READ, EP_OUT, 0));
    memset(rig_at(child, INBOX), 'x', PAGE);
    POST(init, KILL_VPE, KillVpe, CHILD, 9);
    POST(child, CREATE_SERVICE, CreateService, MANY);
    machine_settle();
    assert_ok(collect(init, DTU_SET_PROGRAM));

    assert_ptr_equal(spawn(init, OTHER, SEL_QUOTA), child);
    assert_memory_equal(rig_at(child, INBOX), zeros, PAGE);
    assert_status(collect(child, DTU_SET_PROGRAM), ERR_BUSY);
    assert_false(holds(child, MANY));
    assert_status(access_on(init, DTU_READ, EP_OUT, 0), ERR_WRONG_VPE);
}

static void every_vpe_can_call_on_both_channels_at_once(void **state)
{
    for (unsigned i = 1; i < CORES; i++) {
        spawn(init, MANY + 2 * i, SEL_QUOTA);
    }
    for (unsigned i = 0; i < CORES * DTU_SETS; i++) {
        Core *core = &rig.elements[1 + i / DTU_SETS];

        assert_ok(post(core, i % DTU_SETS, MAKE_CALL(NOOP, Noop, )));
        assert_status(post(core, i % DTU_SETS, MAKE_CALL(NOOP, Noop, )),
                      ERR_NO_CREDITS);
    }
    machine_settle();
    for (unsigned i = 0; i < CORES * DTU_SETS; i++) {
        assert_ok(collect(&rig.elements[1 + i / DTU_SETS], i % DTU_SETS));
    }
}

static void a_caller_that_takes_no_reply_costs_the_kernel_no_slot(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    for (unsigned i = 0; i <= REPLY_SLOTS; i++) {
        POST(child, NOOP, Noop, );
        machine_settle();
    }
    assert_status(post(child, DTU_SET_PROGRAM, MAKE_CALL(NOOP, Noop, )),
                  ERR_NO_CREDITS);
    assert_ok(CALL(init, NOOP, Noop, ));
}

static void a_send_gate_waits_for_its_receive_gate(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    listen_on(init, MANY, EP_IN);
    assert_ok(
        CALL(init, CREATE_RECEIVE_GATE, CreateReceiveGate, RECEIVER, 1, 64));
    assert_ok(
        CALL(init, CREATE_SEND_GATE, CreateSendGate, SENDER, RECEIVER, 7, 1));
    assert_refused(activate(init, EP_OUT, SENDER), ERR_GATE_NOT_READY, 3);
    watch(init, SENDER);
    assert_null(take_message(init, EP_IN));

    give(init, CHILD, RECEIVER, RECEIVER);
    assert_ok(activate(child, EP_IN, RECEIVER));
    assert_ok((Status)notice_at(init).status);
    assert_ok(activate(init, EP_OUT, SENDER));
    assert_ok(send_on(init, EP_OUT));
    assert_non_null(take_message(child, EP_IN));
}

static void activation_checks_the_endpoint_and_the_buffer(void **state)
{
    assert_ok(CALL(init, CREATE_RECEIVE_GATE, CreateReceiveGate, RECEIVER,
                   CORE_HEADERS / 2, 64));
    assert_ok(CALL(init, CREATE_RECEIVE_GATE, CreateReceiveGate, COPY,
                   CORE_HEADERS / 2, 64));
    assert_refused(activate(init, EP_SYSCALL, RECEIVER), ERR_RESERVED_ENDPOINT,
                   2);
    assert_refused(activate(init, CORE_ENDPOINTS, RECEIVER), ERR_BAD_ENDPOINT,
                   2);
    assert_refused(activate(init, EP_IN, SEL_QUOTA), ERR_WRONG_TYPE, 3);
    assert_refused(CALL(init, ACTIVATE, Activate, SEL_VPE, EP_IN, RECEIVER,
                        LAYOUT_MIN_SCRATCHPAD - 64, 0, 0),
                   ERR_OUT_OF_BOUNDS, 4);
    assert_ok(activate(init, EP_IN, RECEIVER));
    assert_refused(activate(init, EP_OUT, RECEIVER), ERR_GATE_IN_USE, 3);
    assert_refused(activate(init, EP_OUT, COPY), ERR_NO_HEADERS, 3);
    assert_refused(CALL(init, DEACTIVATE, Deactivate, SEL_VPE, EP_IN),
                   ERR_ENDPOINT_IN_USE, 2);
    assert_ok(revoke_one(init, RECEIVER));
    assert_ok(activate(init, EP_IN, COPY));
}

static void
an_endpoint_with_a_reply_due_is_not_taken_for_another_gate(void **state)
{
    Core *child = connect_child();

    assert_ok(send_on(child, EP_OUT));
    assert_refused(
        CALL(child, ACTIVATE, Activate, SEL_VPE, EP_OUT, SEL_MEMORY, 0, 1, 0),
        ERR_CREDITS_OUTSTANDING, 2);
    assert_refused(activate(child, EP_SPARE, SENDER), ERR_GATE_IN_USE, 3);
    assert_status(send_on(child, EP_OUT), ERR_NO_CREDITS);
}

static void revoking_a_copy_is_no_way_to_fresh_credits(void **state)
{
    Core *child = connect_child();

    assert_ok(CALL(child, DEACTIVATE, Deactivate, SEL_VPE, EP_OUT));
    give(child, SEL_VPE, SENDER, COPY);
    assert_ok(activate(child, EP_OUT, COPY));
    assert_ok(send_on(child, EP_OUT));
    assert_ok(revoke_one(child, COPY));
    assert_ok(activate(child, EP_OUT, SENDER));
    assert_status(send_on(child, EP_OUT), ERR_NO_CREDITS);
}

static void a_gate_is_revoked_with_unread_messages_in_it(void **state)
{
    Core *child = connect_child();

    child->registers[DTU_SET_PROGRAM].wait_mask = 1U << EP_REPLY;
    assert_status(access_on(child, DTU_CALL, EP_OUT, 0), ERR_BUSY);
    assert_ok(revoke_one(init, RECEIVER));
    assert_status((Status)child->registers[DTU_SET_PROGRAM].status,
                  ERR_CHANNEL_LOST);
    assert_false(holds(child, SENDER));
    listen_on(init, RECEIVER, EP_IN);
    assert_null(take_message(init, EP_IN));
}

static void a_receive_gate_can_move_on_after_its_receiver_died(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    assert_ok(
        CALL(init, CREATE_RECEIVE_GATE, CreateReceiveGate, RECEIVER, 1, 64));
    assert_ok(
        CALL(init, CREATE_SEND_GATE, CreateSendGate, SENDER, RECEIVER, 7, 1));
    assert_ok(
        CALL(init, ACTIVATE, Activate, CHILD, EP_IN, RECEIVER, INBOX, 0, 0));
    assert_ok(activate(init, EP_OUT, SENDER));
    assert_ok(send_on(init, EP_OUT));
    (void)CALL(child, EXIT, Exit, 0);
    assert_status(send_on(init, EP_OUT), ERR_NO_SEND_ENDPOINT);

    assert_ok(activate(init, EP_IN, RECEIVER));
    assert_ok(activate(init, EP_OUT, SENDER));
    assert_ok(send_on(init, EP_OUT));
}

static void a_client_cannot_keep_a_window_by_revoking_the_endpoint(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    assert_ok(
        CALL(child, DERIVE_ENDPOINT, DeriveEndpoint, COPY, SEL_VPE, EP_OUT));
    assert_ok(CALL(init, OBTAIN, Obtain, CHILD, COPY, COPY, 1, 0));
    assert_ok(CALL(init, ACTIVATE, Activate, COPY, 0, SEL_FIRST_FREE, 0, 1,
                   RIGHT_READ));
    assert_ok(access_on(child, DTU_READ, EP_OUT, 0));
    assert_ok(CALL(child, REVOKE, Revoke, COPY, 1, REVOKE_CHILDREN_ONLY));
    assert_status(access_on(child, DTU_READ, EP_OUT, 0),
                  ERR_NO_MEMORY_ENDPOINT);
}

static void a_lent_endpoint_is_no_way_into_the_scratchpad(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);

    assert_ok(
        CALL(child, DERIVE_ENDPOINT, DeriveEndpoint, COPY, SEL_VPE, EP_OUT));
    assert_ok(CALL(init, OBTAIN, Obtain, CHILD, COPY, COPY, 1, 0));
    assert_ok(CALL(init, CREATE_RECEIVE_GATE, CreateReceiveGate, COPY + 1, 1,
                   SYSCALL_SLOT_SIZE));
    assert_refused(
        CALL(init, ACTIVATE, Activate, COPY, 0, COPY + 1, LAYOUT_HELPER, 0, 0),
        ERR_WRONG_TYPE, 1);
}

static Status interrupt(Selector vpe)
{
    return CALL(init, INTERRUPT_VPE, InterruptVpe, vpe);
}

static void only_a_running_core_can_be_interrupted(void **state)
{
    Core *child = spawn(init, CHILD, SEL_QUOTA);
    Core *unstarted = create_paged(init, OTHER, SEL_QUOTA);

    assert_false(child->interrupted);
    assert_ok(interrupt(CHILD));
    assert_true(child->interrupted);
    assert_refused(interrupt(OTHER), ERR_VPE_NOT_STARTED, 1);
    assert_false(unstarted->interrupted);
    assert_refused(interrupt(CHILD + 1), ERR_WRONG_TYPE, 1);

    assert_ok(create_vpe(MANY, 1U << PE_HOST_PORT, PE_ANY, PE_ANY));
    assert_refused(interrupt(MANY), ERR_NOT_SUPPORTED, 1);
    assert_ok(CALL(init, KILL_VPE, KillVpe, CHILD, 9));
    assert_refused(interrupt(CHILD), ERR_VPE_DEAD, 1);
}

static Status rename_vpe(Selector vpe, const char *name)
{
    struct {
        RenameVpeCall call;
        char name[VPE_NAME_SIZE];
    } message = { .call = { SYSCALL_RENAME_VPE, vpe } };
    size_t length = strlen(name);

    memcpy(message.name, name, length);
    return call_kernel(init, &message, sizeof(message.call) + length);
}

static void a_new_name_replaces_all_of_the_old_one(void **state)
{
    const char expected[VPE_NAME_SIZE] = "sh";

    spawn(init, CHILD, SEL_QUOTA);
    assert_ok(rename_vpe(CHILD, "a name with thirty-one bytes in"));
    assert_ok(rename_vpe(CHILD, expected));
    assert_status(rename_vpe(CHILD, "a name that has thirty-two bytes"),
                  ERR_MALFORMED);
    assert_refused(rename_vpe(CHILD + 1, "memory"), ERR_WRONG_TYPE, 1);
    assert_ok(CALL(init, INSPECT_VPE, InspectVpe, CHILD));
    assert_memory_equal(reply.vpe.name, expected, sizeof(expected));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(init_is_loaded_and_started_through_its_helper),
        TEST(a_lent_endpoint_is_no_way_into_the_scratchpad),
        TEST(a_pe_is_chosen_by_kind_group_or_number),
        TEST(running_out_of_pes_leaks_nothing),
        TEST(watchers_learn_how_a_vpe_ended),
        TEST(a_wait_for_a_child_that_is_invalid_revoked_or_gone_ends),
        TEST(a_vpe_takes_all_its_descendants_along),
        TEST(a_vpe_can_kill_its_own_parent),
        TEST(the_next_vpe_on_a_pe_finds_nothing_of_the_last),
        TEST(every_vpe_can_call_on_both_channels_at_once),
        TEST(a_caller_that_takes_no_reply_costs_the_kernel_no_slot),
        TEST(a_send_gate_waits_for_its_receive_gate),
        TEST(activation_checks_the_endpoint_and_the_buffer),
        TEST(an_endpoint_with_a_reply_due_is_not_taken_for_another_gate),
        TEST(revoking_a_copy_is_no_way_to_fresh_credits),
        TEST(a_gate_is_revoked_with_unread_messages_in_it),
        TEST(a_receive_gate_can_move_on_after_its_receiver_died),
        TEST(a_client_cannot_keep_a_window_by_revoking_the_endpoint),
        TEST(only_a_running_core_can_be_interrupted),
        TEST(a_new_name_replaces_all_of_the_old_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
