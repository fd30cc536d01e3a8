/* The library owns the loop, and calls the handler for each message. */

#include <err.h>

#include <abi/protocol.h>
#include <skerry/server.h>

#include "protocol.h"

/* With this, --trace and GDB show the messages by name. */
PROTOCOL(tickets)
{
    PROTOCOL_NUMBER_IN(TicketRequest, operation);
    PROTOCOL_STATUS_IN(TicketReply, status);
    PROTOCOL_OPERATION(TICKETS_TAKE, TAKE, TicketRequest, TicketReply);
}

/* One for each session. It starts as zeros. */
typedef struct Customer {
    uint64_t held;
} Customer;

static uint64_t last_ticket;

/* A message is only the client's word, so check all of it. */
static Status serve(Customer *customer, const Message *message,
                    TicketReply *reply)
{
    const TicketRequest *request = message->data;

    if (message->size != sizeof(*request)) {
        return ERR_MALFORMED;
    }
    switch (request->operation) {
    case TICKETS_TAKE:
        reply->ticket = ++last_ticket;
        reply->held = ++customer->held;
        return ERR_NONE;
    default:
        return ERR_NOT_SUPPORTED;
    }
}

static void handle_message(Client *client, const Message *message)
{
    TicketReply reply = { 0 };

    reply.status = serve(client->state, message, &reply);
    server_reply(message, &reply, sizeof(reply));
}

int main(void)
{
    static const Server server = {
        .service = TICKETS_SERVICE,
        .max_clients = 32,
        .message_size = sizeof(TicketRequest),
        .state_size = sizeof(Customer),
        .message = handle_message,
    };

    errx(1, "%s", status_text(server_run(&server)));
}
