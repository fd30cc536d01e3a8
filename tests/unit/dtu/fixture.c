/*
 * A client, a server and a memory, wired up as a kernel would
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "fixture.h"

RigElement *kernel, *client, *server, *dram;

Status external(RigElement *target, ExternalOpcode opcode, DtuExternal request)
{
    uint64_t latency = rig.latency;
    Status status;

    request.opcode = opcode;
    request.element = rig_number(target);
    memcpy(rig_at(kernel, DATA), &request, sizeof(request));
    REGISTERS(kernel)->data_address = DATA;
    rig.latency = 0;
    status = run(kernel, DTU_EXTERNAL, 0);
    rig.latency = latency;
    return status;
}

Status configure(RigElement *target, unsigned endpoint, EndpointConfig config)
{
    return external(target, EXTERNAL_CONFIGURE,
                    (DtuExternal){ .endpoint = endpoint, .config = config });
}

Status invalidate(RigElement *target, unsigned endpoint, bool force)
{
    return external(target, EXTERNAL_INVALIDATE,
                    (DtuExternal){ .endpoint = endpoint, .force = force });
}

EndpointConfig to_server(unsigned credits)
{
    return (EndpointConfig){
        .type = ENDPOINT_SEND,
        .element = server->dtu.element,
        .vpe = SERVER_VPE,
        .send = { LABEL, REQUESTS, MAX_PAYLOAD, credits, credits },
    };
}

EndpointConfig receiver(unsigned slots)
{
    return (EndpointConfig){
        .type = ENDPOINT_RECEIVE,
        .receive = { .buffer = BUFFER, .slots = slots, .slot_size = SLOT_SIZE },
    };
}

EndpointConfig window(unsigned rights)
{
    return (EndpointConfig){
        .type = ENDPOINT_MEMORY,
        .element = dram->dtu.element,
        .memory = { WINDOW_BASE, WINDOW_SIZE, rights, 0 },
    };
}

static RigElement *add_user(uint32_t vpe)
{
    RigElement *element = rig_add(MEMORY_SIZE, ENDPOINTS, HEADERS);

    assert_ok(external(element, EXTERNAL_DOWNGRADE, (DtuExternal){ 0 }));
    assert_ok(external(element, EXTERNAL_RESET, (DtuExternal){ .vpe = vpe }));
    return element;
}

int set_up(void **state)
{
    rig_reset(0);
    kernel = rig_add(MEMORY_SIZE, ENDPOINTS, HEADERS);
    client = add_user(CLIENT_VPE);
    server = add_user(SERVER_VPE);
    dram = add_user(VPE_ID_NONE);

    assert_ok(configure(server, REQUESTS, receiver(REQUEST_SLOTS)));
    assert_ok(configure(client, REPLIES, receiver(CREDITS)));
    assert_ok(configure(client, TO_SERVER, to_server(CREDITS)));
    assert_ok(configure(client, WINDOW, window(READ_WRITE)));
    REGISTERS(client)->reply_endpoint = REPLIES;
    REGISTERS(client)->reply_label = REPLY_LABEL;
    REGISTERS(client)->wait_mask = 1U << REPLIES;
    REGISTERS(server)->wait_mask = 1U << REQUESTS;
    return 0;
}

void prepare(RigElement *element, const char *text)
{
    REGISTERS(element)->data_address = DATA;
    REGISTERS(element)->data_size = strlen(text) + 1;
    memcpy(rig_at(element, DATA), text, strlen(text) + 1);
}

Status send_text(const char *text)
{
    prepare(client, text);
    return run(client, DTU_SEND, TO_SERVER);
}

Status reply_text(MessageId message, const char *text)
{
    prepare(server, text);
    REGISTERS(server)->message = message;
    return run(server, DTU_REPLY, 0);
}

const MessageHeader *fetched_header(RigElement *element)
{
    return rig_at(element, REGISTERS(element)->value);
}

MessageId assert_fetched(RigElement *element, const char *text)
{
    assert_ok(status_of(element));
    assert_int_equal(fetched_header(element)->size, strlen(text) + 1);
    assert_string_equal((const char *)(fetched_header(element) + 1), text);
    return REGISTERS(element)->fetched;
}

MessageId fetch(RigElement *element, unsigned endpoint, const char *text)
{
    assert_ok(run(element, DTU_FETCH, endpoint));
    return assert_fetched(element, text);
}

unsigned credits_left(void)
{
    return client->dtu.state.endpoints[TO_SERVER].config.send.credits;
}
