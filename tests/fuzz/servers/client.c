/*
 * Clients, which the harness plays on the DTUs of their cores
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/client.h"

#include <string.h>

#include "kernel/cap.h"
#include "kernel/vpe.h"
#include "tests/fuzz/servers/board.h"

/* Fewer than a client's credits, so that replies can find no room */
#define ANSWER_SLOTS 4

Client witness;

/* System calls */

bool client_is_alive(const Client *client)
{
    const Vpe *vpe = vpe_find(client->id);

    return vpe && vpe_is_alive(vpe);
}

bool client_holds(const Client *client, Selector selector)
{
    return client_is_alive(client) && cap_find(vpe_find(client->id), selector);
}

/* While one call waits for a server, the helper's channel takes the next. */
Status client_ask(const Client *client, const void *call, size_t size)
{
    for (DtuSet set = 0; set < DTU_SETS && client_is_alive(client); set++) {
        (void)collect(client->core, set);
        if (post(client->core, set, call, size) == ERR_NONE) {
            board_settle();
            return client_is_alive(client) ? collect(client->core, set)
                                           : ERR_VPE_DEAD;
        }
    }
    return ERR_BUSY;
}

Status client_exchange(const Client *client, SessionObtainCall call,
                       const void *data, size_t size)
{
    struct {
        SessionObtainCall call;
        uint8_t data[SERVICE_MAX_DATA];
    } message = { .call = call };

    if (size > 0) {
        memcpy(message.data, data, size);
    }
    return client_ask(client, &message, sizeof(call) + size);
}

Status client_open(const Client *client, Selector service, unsigned session)
{
    return ASK(client, OPEN_SESSION, OpenSession, service, SEL_VPE,
               SEL_SESSION(session), 2);
}

/* Messages */

void client_listen(const Client *client)
{
    (void)ASK(client, CREATE_RECEIVE_GATE, CreateReceiveGate, SEL_ANSWERS,
              ANSWER_SLOTS, REPLY_SLOT_SIZE);
    (void)ASK(client, ACTIVATE, Activate, SEL_VPE, EP_ANSWERS, SEL_ANSWERS,
              INBOX, 0, 0);
}

static Status run(const Client *client, DtuOpcode opcode, unsigned endpoint,
                  DtuRegisters given)
{
    DtuRegisters *registers = &client->core->registers[DTU_SET_PROGRAM];

    if (!client_is_alive(client)) {
        return ERR_VPE_DEAD;
    }
    *registers = given;
    (void)rig_run(client->core, DTU_SET_PROGRAM, opcode, endpoint);
    while (registers->status == ERR_BUSY && board_step()) {
    }
    if (registers->status == ERR_BUSY) {
        (void)rig_ring(client->core, DTU_SET_PROGRAM, DTU_ABORT_HARD, 0);
    }
    return (Status)registers->status;
}

Status client_send(const Client *client, unsigned session, const void *data,
                   size_t size, unsigned reply_endpoint, uint64_t reply_label)
{
    unsigned endpoint = EP_SESSIONS + session;
    Status status;

    if (client->core->dtu.state.endpoints[endpoint].config.type !=
        ENDPOINT_SEND) {
        TRY(ASK(client, ACTIVATE, Activate, SEL_VPE, endpoint,
                SEL_SESSION(session) + 1, 0, 0, 0));
    }
    memcpy(rig_at(client->core, OUTBOX), data, size);
    status = run(client, DTU_SEND, endpoint,
                 (DtuRegisters){ .data_address = OUTBOX,
                                 .data_size = size,
                                 .reply_endpoint = reply_endpoint,
                                 .reply_label = reply_label });
    board_settle();
    return status;
}

const MessageHeader *client_take_reply(const Client *client)
{
    const void *data =
        client_is_alive(client) ? take_message(client->core, EP_ANSWERS) : NULL;

    return data ? (const MessageHeader *)data - 1 : NULL;
}

const void *witness_call(unsigned session, const void *data, size_t size)
{
    const MessageHeader *answer;

    assert_ok(client_send(&witness, session, data, size, EP_ANSWERS, 0));
    answer = client_take_reply(&witness);
    REQUIRE(answer);
    return answer + 1;
}

/* Memory */

Status client_transfer(const Client *client, DtuOpcode opcode,
                       unsigned endpoint, uint64_t offset, uint64_t size)
{
    return run(client, opcode, endpoint,
               (DtuRegisters){
                   .data_address = DATA, .data_size = size, .offset = offset });
}

Status client_activate_memory(const Client *client, Selector memory)
{
    TRY(ASK(client, INSPECT_CAP, InspectCap, memory));
    return ASK(client, ACTIVATE, Activate, SEL_VPE, EP_SPARE, memory, 0,
               reply.cap.size, reply.cap.rights);
}
