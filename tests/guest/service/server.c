/*
 * A server that does, or fails to do, whatever a case asks of it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/service/server.h"

#include <string.h>

#include "tests/guest/children.h"

typedef struct State {
    uint64_t messages;
} State;

static uint64_t clients;
static uint64_t undone;
static Client *deferred_by;
static Message deferred;
static MemoryGate delegated;

SendGate relay_gate;

static void reply_number(const Message *message, uint64_t number)
{
    server_reply(message, &number, sizeof(number));
}

static Operation operation_of(const void *data, size_t size)
{
    return size >= sizeof(uint64_t) ? *(const uint64_t *)data : OP_NONE;
}

static Status handle_open(Client *client, Exchange *exchange)
{
    if (operation_of(exchange->data, exchange->size) == OP_REFUSE) {
        return ERR_DENIED;
    }
    clients++;
    memcpy(exchange->answer, "welcome", 8);
    exchange->answer_size = 8;
    return ERR_NONE;
}

static Status handle_obtain(Client *client, Exchange *exchange)
{
    Operation operation = operation_of(exchange->data, exchange->size);
    Client *clone;

    if (operation == OP_DIE) {
        vpe_exit(3);
    }
    if (operation == OP_NONE) {
        return ERR_NONE; /* without saying which capabilities */
    }
    TRY(server_clone(exchange, &clone));
    if (operation == OP_REFUSE) {
        return ERR_DENIED;
    }
    *(State *)clone->state = *(State *)client->state;
    clients++;
    return ERR_NONE;
}

static Status handle_delegate(Client *client, Exchange *exchange)
{
    TRY(selector_allocate(exchange->count, &exchange->first));
    delegated = (MemoryGate){ .selector = exchange->first };
    return ERR_NONE;
}

static void handle_undo(Client *client, const Exchange *exchange)
{
    undone++;
}

static void handle_close(Client *client)
{
    clients--;
    if (deferred_by == client) {
        deferred_by = NULL;
    }
}

static void relay_done(Request *request)
{
    reply_number(&deferred, *(uint64_t *)request->reply);
}

static void relay(const Message *message)
{
    static uint64_t answer;
    static Request request = { .reply = &answer,
                               .capacity = sizeof(answer),
                               .on_done = relay_done };

    deferred = *message;
    CHECK_OK(request_send(&request, &relay_gate, NULL, 0));
}

static uint64_t compute(Client *client, const Message *message)
{
    uint64_t result = deferred_by != NULL;

    switch (operation_of(message->data, message->size)) {
    case OP_SIZE:
        return message->size;
    case OP_COUNT:
        return ++((State *)client->state)->messages;
    case OP_CLIENTS:
        return clients;
    case OP_UNDONE:
        return undone;
    case OP_PEEK:
        CHECK_OK(memory_gate_read(&delegated, 0, &result, sizeof(result)));
        return result;
    case OP_RELEASE:
        if (deferred_by) {
            reply_number(&deferred, 99);
            deferred_by = NULL;
        }
        return result;
    default:
        return result;
    }
}

static void handle_message(Client *client, const Message *message)
{
    switch (operation_of(message->data, message->size)) {
    case OP_DEFER:
        deferred = *message;
        deferred_by = client;
        break;
    case OP_DISCONNECT:
        server_disconnect(client);
        break;
    case OP_RELAY:
        relay(message);
        break;
    case OP_DIE:
        vpe_exit(3);
    default:
        reply_number(message, compute(client, message));
    }
}

int serve(void *argument)
{
    static const Server server = {
        .service = SERVICE,
        .max_clients = MAX_CLIENTS,
        .credits = CREDITS,
        .message_size = LARGE_MESSAGE,
        .state_size = sizeof(State),
        .open = handle_open,
        .obtain = handle_obtain,
        .delegate = handle_delegate,
        .undo = handle_undo,
        .close = handle_close,
        .message = handle_message,
    };

    return (int)server_run(&server);
}
