/*
 * Sessions and the server loop, and the hazards of services
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/children.h"
#include "tests/guest/service/server.h"

static Selector service;
static Vpe server_vpe;

static void create_server(void)
{
    service = new_selector();
    CHECK_OK(SYSCALL(create_service, .destination = service));
    create_child(&server_vpe);
    CHECK_OK(vpe_grant(&server_vpe, SERVICE, service, RIGHT_SERVE));
}

static void start_server(void)
{
    create_server();
    CHECK_OK(vpe_run(&server_vpe, serve, NULL));
}

static void stop_server(void)
{
    vpe_destroy(&server_vpe);
    selector_free(service, 1);
}

static void start_client(Vpe *client, VpeFunction *function)
{
    create_child(client);
    CHECK_OK(vpe_grant(client, SERVICE, service, RIGHT_OPEN));
    CHECK_OK(vpe_run(client, function, NULL));
}

/* The test holds the service itself, so it has no grant to open. */
static Status try_open(Session *session, uint64_t operation)
{
    SyscallData data = { .request = &operation, .request_size = 8 };
    Selector first;

    CHECK_OK(selector_allocate(SESSION_CAPS, &first));
    *session = session_at(first);
    return SYSCALL_WITH(open_session, &data, .service = service, .vpe = SEL_VPE,
                        .first = first, .count = SESSION_CAPS);
}

static Session open_session(void)
{
    Session session;

    CHECK_OK(try_open(&session, OP_NONE));
    return session;
}

static Status obtain(const Session *session, Session *clone, uint64_t operation)
{
    SyscallData data = { .request = &operation, .request_size = 8 };
    Selector first;

    CHECK_OK(selector_allocate(SESSION_CAPS, &first));
    *clone = session_at(first);
    return session_obtain(session, SEL_VPE, first, SESSION_CAPS, &data);
}

static Status try_call(Session *session, uint64_t *word)
{
    return send_gate_call(&session->gate, word, 8, word, 8, NULL);
}

static uint64_t call(Session *session, uint64_t operation)
{
    CHECK_OK(try_call(session, &operation));
    return operation;
}

static void await_answer(Session *session, Operation operation, uint64_t wanted)
{
    while (call(session, operation) != wanted) {
        CHECK_OK(clock_sleep(20 * MICROSECONDS));
    }
}

static void begin(Request *request, Session *session, uint64_t operation)
{
    static uint64_t answer;

    *request = (Request){ .reply = &answer, .capacity = sizeof(answer) };
    CHECK_OK(request_send(request, &session->gate, &operation, 8));
}

static int open_by_name(void *argument)
{
    char answer[16];
    SyscallData data = { .reply = answer, .reply_capacity = sizeof(answer) };
    Session session;

    CHECK_STATUS(session_open(&session, "other", NULL), ERR_NO_SERVICE);
    CHECK_OK(session_open(&session, SERVICE, &data));
    CHECK_EQUAL(data.reply_size, 8);
    CHECK_STRING(answer, "welcome");
    CHECK_STATUS((Status)serve(NULL), ERR_NO_RIGHT);
    return (int)call(&session, OP_COUNT);
}

TEST(a_client_waits_for_its_server_and_cannot_take_its_place)
{
    Vpe client;

    create_server();
    start_client(&client, open_by_name);
    CHECK_OK(clock_sleep(MILLISECONDS));
    CHECK_OK(vpe_run(&server_vpe, serve, NULL));
    CHECK_EQUAL(finish_child(&client), 1);
    stop_server();
}

TEST(a_message_may_be_as_large_as_the_server_says)
{
    static uint64_t large[LARGE_MESSAGE / 8 + 1] = { OP_SIZE };
    Session session;
    uint64_t size;

    start_server();
    session = open_session();
    CHECK_OK(
        send_gate_call(&session.gate, large, LARGE_MESSAGE, &size, 8, NULL));
    CHECK_EQUAL(size, LARGE_MESSAGE);
    CHECK_STATUS(send_gate_send(&session.gate, large, sizeof(large)),
                 ERR_MESSAGE_TOO_LARGE);
    session_close(&session);
    stop_server();
}

TEST(seats_are_limited_and_come_back_clean)
{
    Session sessions[MAX_CLIENTS + 1];

    start_server();
    for (unsigned round = 0; round < 2 * MAX_CLIENTS; round++) {
        CHECK_STATUS(try_open(&sessions[0], OP_REFUSE), ERR_DENIED);
        session_close(&sessions[0]);
    }
    for (unsigned i = 0; i < MAX_CLIENTS; i++) {
        sessions[i] = open_session();
        CHECK_EQUAL(call(&sessions[i], OP_COUNT), 1);
    }
    CHECK_STATUS(try_open(&sessions[MAX_CLIENTS], OP_NONE),
                 ERR_TOO_MANY_SESSIONS);
    session_close(&sessions[1]);
    session_close(&sessions[1]);
    await_answer(&sessions[0], OP_CLIENTS, MAX_CLIENTS - 1);
    sessions[1] = open_session();
    CHECK_EQUAL(call(&sessions[1], OP_COUNT), 1);
    for (unsigned i = 0; i <= MAX_CLIENTS; i++) {
        session_close(&sessions[i]);
    }
    stop_server();
}

TEST(a_clone_outlives_the_session_that_it_came_from)
{
    Session parent;
    Session clone;

    start_server();
    parent = open_session();
    CHECK_EQUAL(call(&parent, OP_COUNT), 1);
    CHECK_STATUS(obtain(&parent, &clone, OP_REFUSE), ERR_DENIED);
    session_close(&clone);
    CHECK_OK(obtain(&parent, &clone, OP_CLONE));
    session_close(&parent);
    await_answer(&clone, OP_CLIENTS, 1);
    CHECK_EQUAL(call(&clone, OP_COUNT), 2);
    session_close(&clone);
    stop_server();
}

TEST(a_handler_that_names_no_capability_gives_none_away)
{
    Session session;
    Session loot;

    start_server();
    session = open_session();
    CHECK_STATUS(obtain(&session, &loot, OP_NONE), ERR_BAD_ANSWER);
    CHECK_EQUAL(call(&session, OP_UNDONE), 1);
    session_close(&loot);
    session_close(&session);
    stop_server();
}

TEST(a_client_can_delegate_memory)
{
    MemoryGate memory;
    Session session;

    start_server();
    session = open_session();
    CHECK_OK(memory_gate_create(&memory, 8, READ_WRITE));
    CHECK_OK(memory_gate_write(&memory, 0, &(uint64_t){ 1234 }, 8));
    CHECK_OK(session_delegate(&session, memory.selector, 1, NULL));
    CHECK_EQUAL(call(&session, OP_PEEK), 1234);
    memory_gate_destroy(&memory);
    session_close(&session);
    stop_server();
}

TEST(a_reply_can_be_deferred)
{
    Session session;
    Request request;

    start_server();
    session = open_session();
    begin(&request, &session, OP_DEFER);
    CHECK_EQUAL(call(&session, OP_DEFERRED), 1);
    CHECK(!request_is_done(&request));
    CHECK_EQUAL(call(&session, OP_RELEASE), 1);
    CHECK_OK(request.status);
    CHECK_EQUAL(*(uint64_t *)request.reply, 99);
    session_close(&session);
    stop_server();
}

TEST(a_server_serves_on_while_its_own_request_waits)
{
    ReceiveGate receiver;
    Session session;
    Request request;
    Message message;

    CHECK_OK(receive_gate_create(&receiver, 1, 8));
    CHECK_OK(receive_gate_activate(&receiver));
    CHECK_OK(send_gate_create(&relay_gate, &receiver, 0, 1));
    create_server();
    CHECK_OK(vpe_delegate(&server_vpe, relay_gate.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(&server_vpe, serve, NULL));
    session = open_session();

    begin(&request, &session, OP_RELAY);
    CHECK_OK(receive_gate_receive(&receiver, &message, NO_TIME_LIMIT));
    CHECK_EQUAL(call(&session, OP_COUNT), 1);
    CHECK_OK(message_reply(&message, &(uint64_t){ 77 }, 8));
    CHECK_OK(request_wait(&request));
    CHECK_EQUAL(*(uint64_t *)request.reply, 77);
    session_close(&session);
    stop_server();
    send_gate_destroy(&relay_gate);
    receive_gate_destroy(&receiver);
}

static int wait_in_server(void *argument)
{
    Session session;

    CHECK_OK(session_open(&session, SERVICE, NULL));
    return (int)call(&session, OP_DEFER);
}

TEST(a_client_that_dies_while_it_waits_leaves_nothing_behind)
{
    Session session;
    Vpe client;

    start_server();
    session = open_session();
    start_client(&client, wait_in_server);
    await_answer(&session, OP_DEFERRED, 1);
    vpe_destroy(&client);
    await_answer(&session, OP_CLIENTS, 1);
    CHECK_EQUAL(call(&session, OP_RELEASE), 0);
    session_close(&session);
    stop_server();
}

TEST(the_messages_of_closed_sessions_free_their_slots)
{
    Session observer;

    start_server();
    observer = open_session();
    for (unsigned round = 0; round < 2 * MAX_CLIENTS * CREDITS; round++) {
        Session session = open_session();
        Request requests[2];

        begin(&requests[0], &session, OP_DEFER);
        begin(&requests[1], &session, OP_COUNT);
        session_close(&session);
        CHECK_STATUS(requests[0].status, ERR_CHANNEL_LOST);
        await_answer(&observer, OP_CLIENTS, 1);
    }
    CHECK_EQUAL(call(&observer, OP_COUNT), 1);
    session_close(&observer);
    stop_server();
}

TEST(a_server_can_end_a_session)
{
    Session session;

    start_server();
    session = open_session();
    CHECK_STATUS(try_call(&session, &(uint64_t){ OP_DISCONNECT }),
                 ERR_CHANNEL_LOST);
    CHECK_STATUS(try_call(&session, &(uint64_t){ OP_COUNT }), ERR_REVOKED);
    session_close(&session);
    session = open_session();
    CHECK_EQUAL(call(&session, OP_CLIENTS), 1);
    session_close(&session);
    stop_server();
}

TEST(a_server_that_dies_fails_its_clients)
{
    Session session;
    Session other;

    start_server();
    session = open_session();
    CHECK_STATUS(try_call(&session, &(uint64_t){ OP_DIE }), ERR_CHANNEL_LOST);
    CHECK_OK(vpe_wait(&server_vpe));
    CHECK_STATUS(try_call(&session, &(uint64_t){ OP_COUNT }), ERR_REVOKED);
    CHECK_STATUS(try_open(&other, OP_NONE), ERR_SERVER_GONE);
    session_close(&other);
    session_close(&session);
    stop_server();
}

TEST(a_server_that_dies_in_an_exchange_fails_it)
{
    Session session;
    Session clone;

    start_server();
    session = open_session();
    CHECK_STATUS(obtain(&session, &clone, OP_DIE), ERR_SERVER_GONE);
    session_close(&clone);
    session_close(&session);
    stop_server();
}

static int use_all_credits(void *argument)
{
    Session session;

    CHECK_OK(session_open(&session, SERVICE, NULL));
    for (unsigned round = 1; round <= 50; round++) {
        Request request;

        begin(&request, &session, OP_COUNT);
        CHECK_EQUAL(call(&session, OP_COUNT), 2 * round);
        CHECK_OK(request_wait(&request));
    }
    return 0;
}

TEST(every_client_can_send_at_once)
{
    static Vpe all[MAX_CLIENTS];

    create_server();
    for (unsigned i = 0; i < MAX_CLIENTS; i++) {
        start_client(&all[i], use_all_credits);
    }
    CHECK_OK(vpe_run(&server_vpe, serve, NULL));
    for (unsigned i = 0; i < MAX_CLIENTS; i++) {
        CHECK_EQUAL(finish_child(&all[i]), 0);
    }
    stop_server();
}
