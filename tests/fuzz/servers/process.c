/*
 * Fuzzes the process server
 *
 * A hostile client takes over the sessions of its processes, and so speaks for
 * a whole tree of them. It also starts and kills them behind the server's back.
 * The witness has a process that runs, whose id the others know.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>

#include "abi/process.h"
#include "tests/fuzz/servers/harness.h"
#include "tests/fuzz/servers/hostile.h"

#define LAST_MESSAGE PROCESS_TAKE_COUNTERS

/* Where a child of FORK gets its session */
#define SEL_OWN_SESSION SEL_FIRST_FREE

static uint32_t own_child;

/* Above the id of any process that a hostile client has made */
static uint32_t next_id(void)
{
    assert_ok(ASK(&witness, CREATE_VPE, CreateVpe, SEL_CHILD(2),
                  SEL_CHILD(2) + 1, SEL_QUOTA, 1U << PE_PAGED, PE_ANY, PE_ANY));

    uint32_t id = reply.vpe.id;

    assert_ok(ASK(&witness, REVOKE, Revoke, SEL_CHILD(2), 1, 0));
    return id;
}

static const ProcessReply *witness_ask(ProcessOperation operation, uint32_t id,
                                       uint64_t flags, uint64_t value)
{
    ProcessRequest request = { operation, id, flags, value };

    return witness_call(0, &request, sizeof(request));
}

static uint32_t witness_spawn(Selector child)
{
    ProcessCreateRequest request = { PROCESS_CREATE, PROCESS_NEW_JOB,
                                     PE_KINDS_X86, PE_ANY, PE_ANY };

    assert_ok(client_exchange(&witness,
                              (SessionObtainCall){ SYSCALL_SESSION_OBTAIN,
                                                   SEL_SESSION(0), SEL_VPE,
                                                   child, 2 },
                              &request, sizeof(request)));

    uint32_t id = reply.vpe.id;

    assert_ok(witness_ask(PROCESS_START, id, 0, LAYOUT_PROGRAM)->status);
    return id;
}

static void start(Input *input)
{
    program_serve(program_create(&process_image, take_quota(input, 4 << 20)),
                  PROCESS_SERVICE, SEL_SERVICE);
    assert_ok(client_open(&witness, SEL_SERVICE, 0));
    own_child = witness_spawn(SEL_CHILD(0));
    hostiles_note(own_child);
}

static void equip(const Client *client, Selector vpe)
{
    hostile_admit(client, vpe, SEL_SERVICE, 0);
}

/* Moves */

static uint32_t take_id(Input *input)
{
    return take_byte(input) < 208 ? take_known(input) : 0;
}

static void obtain_session(const Client *client, Input *input, unsigned keeper,
                           uint32_t id)
{
    ProcessRequest request = { PROCESS_SESSION, id };
    Selector first = SEL_SESSION(take_free_session(client, input));

    (void)hostile_obtain(client, input, keeper, first, 2, &request,
                         sizeof(request));
}

static void maybe_handle_signals(const Client *client, Input *input)
{
    ProcessRequest request = { PROCESS_TAKE_SIGNAL, .value = UINT64_MAX };

    if (take_bool(input)) {
        hostile_send(client, input, take_session(client, input),
                     PROCESS_TAKE_SIGNAL, &request, sizeof(request));
    }
}

static void maybe_start(const Client *client, Input *input, unsigned keeper,
                        uint32_t id)
{
    ProcessRequest request = { PROCESS_START, id, 0, LAYOUT_PROGRAM };
    uint8_t choice = take_byte(input);

    if (choice < 176) {
        request.flags = choice % 2 * PROCESS_COUNTED;
        hostile_send(client, input, keeper, PROCESS_START, &request,
                     sizeof(request));
    }
}

static void create(const Client *client, Input *input)
{
    static const uint64_t kinds[] = { 1U << PE_PAGED, PE_KINDS_X86,
                                      1U << PE_STREAM, UINT64_MAX };
    static const Resources limits[] = {
        { 8 << 20, 256, 4 }, { 1 << 20, 32, 2 }, { 1 << 20, 12, 1 }, { 0 }
    };
    unsigned keeper = take_session(client, input);
    Selector child = take_free_child(client, input);
    ProcessLimitedRequest request = {
        { PROCESS_CREATE, .group = PE_ANY, .pe = PE_ANY, .name = "hostile" },
    };
    size_t size = sizeof(request.create);

    request.create.job = take_bool(input) ? take_known(input) : PROCESS_NEW_JOB;
    request.create.kinds = TAKE_ONE_OF(input, kinds);
    if (take_byte(input) >= 160) {
        request.create.operation = PROCESS_CREATE_LIMITED;
        request.limits.most = TAKE_ONE_OF(input, limits);
        request.limits.rights = take_bool(input) ? RIGHTS_ALL : 0;
        size = sizeof(request);
    }
    if (hostile_obtain(client, input, keeper, child, 2, &request, size) ==
        ERR_NONE) {
        uint32_t id = reply.vpe.id;

        hostiles_note(id);
        if (take_byte(input) < 176) {
            obtain_session(client, input, keeper, id);
            maybe_handle_signals(client, input);
        }
        maybe_start(client, input, keeper, id);
    }
}

static void fork_child(const Client *client, Input *input)
{
    unsigned keeper = take_session(client, input);
    Selector child = take_free_child(client, input);
    ProcessForkRequest request = { PROCESS_FORK, SEL_OWN_SESSION, "hostile" };

    if (hostile_obtain(client, input, keeper, child, 2, &request,
                       sizeof(request)) == ERR_NONE) {
        uint32_t id = reply.vpe.id;
        Selector first = SEL_SESSION(take_free_session(client, input));

        hostiles_note(id);
        (void)ASK(client, OBTAIN, Obtain, child, SEL_OWN_SESSION, first, 2,
                  RIGHTS_ALL);
        maybe_start(client, input, keeper, id);
    }
}

static void link_streams(const Client *client, Input *input)
{
    const ProcessCreateRequest request = { PROCESS_CREATE, PROCESS_NEW_JOB,
                                           1U << PE_STREAM, PE_ANY, PE_ANY };
    unsigned keeper = take_session(client, input);
    ProcessRequest link = { PROCESS_LINK };

    for (unsigned i = 0; i < 2; i++) {
        if (hostile_obtain(client, input, keeper,
                           take_free_child(client, input), 2, &request,
                           sizeof(request)) == ERR_NONE) {
            hostiles_note(reply.vpe.id);
        }
    }
    link.id = take_known(input);
    link.value = take_known(input);
    hostile_send(client, input, keeper, PROCESS_LINK, &link, sizeof(link));
}

static void ask_for_session(const Client *client, Input *input)
{
    unsigned keeper = take_session(client, input);

    obtain_session(client, input, keeper, take_known(input));
}

static uint64_t take_value(Input *input, ProcessOperation operation)
{
    static const uint64_t signals[] = { SIGTERM, SIGKILL, 0,      SIGCHLD,
                                        SIGSTOP, SIGUSR1, SIGINT, 64 };
    static const uint64_t handled[] = { UINT64_MAX, 0, 1U << (SIGCHLD - 1) };

    switch (operation) {
    case PROCESS_KILL:
        return TAKE_ONE_OF(input, signals);
    case PROCESS_TAKE_SIGNAL:
    case PROCESS_DROP_RECORDS:
        return TAKE_ONE_OF(input, handled);
    default:
        return take_id(input);
    }
}

static void request(const Client *client, Input *input)
{
    unsigned session = take_session(client, input);
    ProcessRequest message = {
        PROCESS_START + take_below(input, LAST_MESSAGE + 2 - PROCESS_START)
    };

    message.id = take_id(input);
    message.flags =
        take_bool(input) ? take_below(input, 2 * PROCESS_COUNTED) : 0;
    message.value = take_value(input, message.operation);
    hostile_send(client, input, session, message.operation, &message,
                 sizeof(message));
}

static void meddle(const Client *client, Input *input)
{
    Selector child = take_child(client, input);

    switch (take_below(input, 4)) {
    case 0:
        (void)ASK(client, START_VPE, StartVpe, child, LAYOUT_PROGRAM);
        break;
    case 1:
        (void)ASK(client, KILL_VPE, KillVpe, child, SIGKILL);
        break;
    default:
        if (ASK(client, INSPECT_VPE, InspectVpe, child) == ERR_NONE) {
            board_end_vpe(reply.vpe.id);
        }
    }
}

/* Checks */

static void check_old(void)
{
    const ProcessRelationsReply *answer;

    assert_status(
        witness_ask(PROCESS_WAIT, PROCESS_ANY, PROCESS_NO_BLOCK, 0)->status,
        ERR_WOULD_BLOCK);
    REQUIRE(witness_ask(PROCESS_KILL, own_child, 0, 0)->survives);
    answer = (const void *)witness_ask(PROCESS_DESCRIBE, own_child, 0, 0);
    REQUIRE(answer->relations.group == own_child &&
            answer->relations.foreground == own_child &&
            answer->relations.session == PROCESS_INIT);
}

/* A process may outlive its creator, but no record may outlive both. */
static void end_orphans(void)
{
    for (uint32_t id = next_id(); id > own_child; id--) {
        board_end_vpe(id);
    }
}

static void check_new(void)
{
    uint32_t id = witness_spawn(SEL_CHILD(1));
    const ProcessReply *answer;

    assert_ok(witness_ask(PROCESS_KILL, id, 0, SIGTERM)->status);
    answer = witness_ask(PROCESS_WAIT, id, 0, 0);
    assert_ok(answer->status);
    REQUIRE(answer->info.id == id && answer->info.exit.code == SIGTERM);
}

static Move *const moves[] = {
    request,    request,    request, request,         request,
    request,    request,    request, create,          create,
    fork_child, fork_child, meddle,  ask_for_session, link_streams,
};

const Subject subject = {
    .start = start,
    .equip = equip,
    .moves = moves,
    .move_count = LENGTH_OF(moves),
    .check_old = check_old,
    .clean_up = end_orphans,
    .check_new = check_new,
};
