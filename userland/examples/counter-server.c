/*
 * An example server. counter.toml starts it from a manifest; in the shell:
 *
 *     serve counter /examples/counter-server &
 *
 * SPDX-License-Identifier: MIT
 */

#include <err.h>

#include "abi/protocol.h"
#include "counter.h"
#include "skerry/server.h"

/* For --trace and GDB. Requests have no number, so each is operation 0. */
PROTOCOL(counter)
{
    PROTOCOL_STATUS_IN(CounterReply, status);
    PROTOCOL_OPERATION(0, ADD, int64_t, CounterReply);
}

static int64_t total;

static Status add(int64_t *own, const Message *message)
{
    int64_t amount;
    int64_t new_own;
    int64_t new_total;

    if (message->size != sizeof(amount)) {
        return ERR_MALFORMED;
    }
    amount = *(const int64_t *)message->data;
    if (__builtin_add_overflow(*own, amount, &new_own) ||
        __builtin_add_overflow(total, amount, &new_total)) {
        return ERR_BAD_ARGUMENT;
    }
    *own = new_own;
    total = new_total;
    return ERR_NONE;
}

static void handle_message(Client *client, const Message *message)
{
    int64_t *own = client->state;
    Status status = add(own, message);
    CounterReply reply = { status, *own, total };

    server_reply(message, &reply, sizeof(reply));
}

int main(void)
{
    static const Server server = {
        .service = COUNTER_SERVICE,
        .max_clients = 32,
        .message_size = sizeof(int64_t),
        .state_size = sizeof(int64_t),
        .message = handle_message,
    };

    errx(1, "%s", status_text(server_run(&server)));
}
