/*
 * Services and sessions, and the death of either side at any point
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "calls.h"

enum {
    SERVER = SEL,
    CLIENT = SEL + 2,
    SECOND = SEL + 4,
    SERVICE = SEL + 6,
    GATE,
    SESSION,
    CLONE,
    MEMORY
};
enum {
    EP_IN = EP_FIRST_FREE
};

static Core *server;
static Core *client;

static Core *add_party(Selector vpe, unsigned rights)
{
    Core *core = spawn(init, vpe, SEL_QUOTA);

    assert_ok(CALL(init, DELEGATE, Delegate, vpe, SERVICE, SERVICE, 1, rights));
    return core;
}

static void begin_serving(void)
{
    listen_on(server, GATE, EP_IN);
    assert_ok(CALL(server, SERVE, Serve, SERVICE, EP_IN, 0));
}

static void introduce(void)
{
    assert_ok(CALL(init, CREATE_SERVICE, CreateService, SERVICE));
    server = add_party(SERVER, RIGHT_SERVE);
    client = add_party(CLIENT, RIGHT_OPEN);
}

static ServiceRequest expect_request(ServiceOperation operation, uint64_t ident)
{
    const ServiceRequest *taken = take_message(server, EP_IN);
    ServiceRequest request = { 0 };

    if (taken) {
        request = *taken;
    }
    assert_int_equal(request.operation, operation);
    assert_int_equal(request.ident, ident);
    assert_null(take_message(server, EP_IN));
    return request;
}

static Status answer(Status status, Selector first)
{
    return CALL(server, ANSWER, Answer, SERVICE, status, first);
}

/* The session's ident is its selector. */
static Status answer_with_session(Selector session)
{
    assert_ok(
        CALL(server, CREATE_SESSION, CreateSession, session, SERVICE, session));
    return answer(ERR_NONE, session);
}

static Status ask_to_open(Core *core)
{
    return CALL(core, OPEN_SESSION, OpenSession, SERVICE, SEL_VPE, SESSION, 1);
}

static Status outcome_for(Core *core)
{
    return collect(core, DTU_SET_PROGRAM);
}

static void open_session(void)
{
    introduce();
    begin_serving();
    assert_status(ask_to_open(client), ERR_BUSY);
    expect_request(SERVICE_OPEN, 0);
    assert_ok(answer_with_session(SESSION));
    assert_ok(outcome_for(client));
}

static void ask_to_obtain(void)
{
    assert_status(
        CALL(client, SESSION_OBTAIN, SessionObtain, SESSION, SEL_VPE, CLONE, 1),
        ERR_BUSY);
    assert_int_equal(expect_request(SERVICE_OBTAIN, SESSION).count, 1);
}

static void expect_close(Selector session)
{
    expect_request(SERVICE_CLOSE, session);
    assert_ok(answer(ERR_NONE, 0));
}

static void kill_party(Selector vpe)
{
    assert_ok(CALL(init, KILL_VPE, KillVpe, vpe, 9));
}

static void serving_and_opening_are_separate_rights(void **state)
{
    introduce();
    assert_refused(CALL(client, SERVE, Serve, SERVICE, EP_REPLY, 0),
                   ERR_NO_RIGHT, 1);
    assert_refused(ask_to_open(server), ERR_NO_RIGHT, 1);
    begin_serving();
    assert_refused(CALL(init, SERVE, Serve, SERVICE, EP_REPLY, 0),
                   ERR_ALREADY_SERVED, 1);
    assert_refused(
        CALL(init, CREATE_SESSION, CreateSession, SESSION, SERVICE, 0),
        ERR_NOT_SERVING, 2);
    assert_refused(answer(ERR_NONE, 0), ERR_NO_REQUEST, 1);
}

static void data_and_refusals_pass_between_client_and_server(void **state)
{
    struct {
        SessionObtainCall call;
        char data[8];
    } ask = { { SYSCALL_SESSION_OBTAIN, SESSION, SEL_VPE, 0, 0 }, "please" };
    struct {
        AnswerCall call;
        char data[8];
    } refusal = { { SYSCALL_ANSWER, SERVICE, ERR_DENIED, 0 }, "never" };

    open_session();
    assert_status(call_kernel(client, &ask, sizeof(ask)), ERR_BUSY);
    assert_memory_equal(expect_request(SERVICE_OBTAIN, SESSION).data, "please",
                        7);
    assert_ok(call_kernel(server, &refusal, sizeof(refusal)));
    assert_status(outcome_for(client), ERR_DENIED);
    assert_string_equal((char *)reply.data, "never");
}

static void a_client_can_delegate_to_the_server(void **state)
{
    open_session();
    assert_ok(
        CALL(client, CREATE_MEMORY, CreateMemory, MEMORY, PAGE, RIGHT_READ));
    assert_status(CALL(client, SESSION_DELEGATE, SessionDelegate, SESSION,
                       SEL_VPE, MEMORY, 1),
                  ERR_BUSY);
    expect_request(SERVICE_DELEGATE, SESSION);
    assert_ok(answer(ERR_NONE, CLONE));
    assert_ok(outcome_for(client));
    assert_true(holds(server, CLONE));
    assert_ok(revoke_one(client, MEMORY));
    assert_false(holds(server, CLONE));
}

static void
clients_wait_for_the_first_server_and_are_asked_in_turn(void **state)
{
    Core *second;

    introduce();
    second = add_party(SECOND, RIGHT_OPEN);
    assert_status(ask_to_open(client), ERR_BUSY);
    assert_status(ask_to_open(second), ERR_BUSY);
    begin_serving();
    expect_request(SERVICE_OPEN, 0);
    assert_ok(answer_with_session(SESSION));
    assert_ok(outcome_for(client));
    assert_status(outcome_for(second), ERR_BUSY);
    expect_request(SERVICE_OPEN, 0);
    assert_ok(answer_with_session(CLONE));
    assert_ok(outcome_for(second));
}

static void
a_server_that_dies_before_it_serves_leaves_nobody_waiting(void **state)
{
    introduce();
    assert_status(ask_to_open(client), ERR_BUSY);
    kill_party(SERVER);
    assert_status(outcome_for(client), ERR_SERVER_GONE);
    assert_refused(ask_to_open(client), ERR_SERVER_GONE, 1);
}

static void a_server_dies_while_the_kernel_waits_for_its_answer(void **state)
{
    open_session();
    ask_to_obtain();
    kill_party(SERVER);
    assert_status(outcome_for(client), ERR_SERVER_GONE);
    assert_false(holds(client, SESSION));

    server = add_party(SECOND, RIGHT_SERVE);
    assert_status(ask_to_open(client), ERR_BUSY);
    begin_serving();
    expect_request(SERVICE_OPEN, 0);
    assert_ok(answer_with_session(SESSION));
    assert_ok(outcome_for(client));
}

static void a_client_dies_while_the_server_works_for_it(void **state)
{
    open_session();
    ask_to_obtain();
    kill_party(CLIENT);
    assert_null(take_message(server, EP_IN));
    assert_status(answer_with_session(CLONE), ERR_VPE_DEAD);
    expect_close(SESSION);
    expect_close(CLONE);
    assert_null(take_message(server, EP_IN));
}

static void an_answer_is_checked_against_what_holds_by_then(void **state)
{
    open_session();
    ask_to_obtain();
    assert_refused(answer(ERR_NONE, MEMORY), ERR_EMPTY_SELECTOR, 3);
    assert_status(outcome_for(client), ERR_BAD_ANSWER);

    ask_to_obtain();
    give(init, CLIENT, SEL_QUOTA, CLONE);
    assert_status(answer_with_session(CLONE), ERR_SELECTOR_IN_USE);
    assert_refused(outcome_for(client), ERR_SELECTOR_IN_USE, 3);
    expect_close(CLONE);
}

static void a_session_closes_once_with_its_last_copy(void **state)
{
    open_session();
    give(client, SEL_VPE, SESSION, CLONE);
    assert_ok(revoke_one(client, CLONE));
    assert_null(take_message(server, EP_IN));
    assert_ok(revoke_one(client, SESSION));
    expect_close(SESSION);
    assert_ok(revoke_one(client, SESSION));

    give(server, SEL_VPE, SESSION, CLONE);
    assert_refused(
        CALL(server, SESSION_OBTAIN, SessionObtain, CLONE, SEL_VPE, 0, 0),
        ERR_SESSION_CLOSED, 1);
    assert_ok(revoke_one(server, CLONE));
    assert_null(take_message(server, EP_IN));
}

static void
the_server_can_revoke_a_session_while_it_is_told_of_its_close(void **state)
{
    open_session();
    assert_ok(revoke_one(client, SESSION));
    expect_request(SERVICE_CLOSE, SESSION);
    assert_ok(revoke_one(server, SESSION));
    assert_ok(answer(ERR_NONE, 0));
}

static void a_clone_outlives_its_parent_session_and_its_asker(void **state)
{
    Core *second;

    open_session();
    second = add_party(SECOND, 0);
    give(init, CLIENT, SECOND, SECOND);
    assert_status(
        CALL(client, SESSION_OBTAIN, SessionObtain, SESSION, SECOND, CLONE, 1),
        ERR_BUSY);
    expect_request(SERVICE_OBTAIN, SESSION);
    assert_ok(answer_with_session(CLONE));

    kill_party(CLIENT);
    expect_close(SESSION);
    assert_true(holds(second, CLONE));
    kill_party(SECOND);
    expect_close(CLONE);
}

static void a_server_that_takes_no_requests_holds_up_nobody(void **state)
{
    open_session();
    assert_ok(revoke_one(server, GATE));
    assert_status(
        CALL(client, SESSION_OBTAIN, SessionObtain, SESSION, SEL_VPE, 0, 0),
        ERR_SERVER_GONE);
}

static void a_close_that_finds_no_slot_comes_after_the_next_answer(void **state)
{
    enum {
        FLOOD = MEMORY,
        EP_FLOOD = EP_IN + 1,
        SLOTS = 4
    };

    open_session();
    assert_ok(
        CALL(server, CREATE_SEND_GATE, CreateSendGate, FLOOD, GATE, 0, SLOTS));
    assert_ok(
        CALL(server, ACTIVATE, Activate, SEL_VPE, EP_FLOOD, FLOOD, 0, 0, 0));
    for (int i = 0; i < SLOTS; i++) {
        assert_ok(send_on(server, EP_FLOOD));
    }
    kill_party(CLIENT);
    for (int i = 0; i < SLOTS; i++) {
        assert_non_null(take_message(server, EP_IN));
    }
    assert_status(ask_to_open(add_party(SECOND, RIGHT_OPEN)), ERR_BUSY);
    expect_request(SERVICE_OPEN, 0);
    assert_ok(answer(ERR_DENIED, 0));
    expect_close(SESSION);
    assert_null(take_message(server, EP_IN));
}

static Status expect_server(Core *core, bool is_expected)
{
    return CALL(core, EXPECT_SERVER, ExpectServer, SERVICE, is_expected);
}

static void clients_wait_for_a_server_that_is_expected(void **state)
{
    open_session();
    assert_refused(expect_server(client, true), ERR_NO_RIGHT, 1);
    assert_ok(expect_server(init, true));
    ask_to_obtain();
    kill_party(SERVER);
    assert_status(outcome_for(client), ERR_SERVER_GONE);

    assert_status(ask_to_open(client), ERR_BUSY);
    server = add_party(SECOND, RIGHT_SERVE);
    begin_serving();
    expect_request(SERVICE_OPEN, 0);

    /* It may be this request that kills each server. */
    kill_party(SECOND);
    assert_status(outcome_for(client), ERR_SERVER_GONE);

    assert_status(ask_to_open(client), ERR_BUSY);
    assert_ok(expect_server(init, false));
    assert_status(outcome_for(client), ERR_SERVER_GONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(serving_and_opening_are_separate_rights),
        TEST(data_and_refusals_pass_between_client_and_server),
        TEST(a_client_can_delegate_to_the_server),
        TEST(clients_wait_for_the_first_server_and_are_asked_in_turn),
        TEST(a_server_that_dies_before_it_serves_leaves_nobody_waiting),
        TEST(a_server_dies_while_the_kernel_waits_for_its_answer),
        TEST(a_client_dies_while_the_server_works_for_it),
        TEST(an_answer_is_checked_against_what_holds_by_then),
        TEST(a_session_closes_once_with_its_last_copy),
        TEST(the_server_can_revoke_a_session_while_it_is_told_of_its_close),
        TEST(a_clone_outlives_its_parent_session_and_its_asker),
        TEST(a_server_that_takes_no_requests_holds_up_nobody),
        TEST(a_close_that_finds_no_slot_comes_after_the_next_answer),
        TEST(clients_wait_for_a_server_that_is_expected),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
