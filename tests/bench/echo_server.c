/*
 * echo-server: answers each message of the service "echo" with its own word
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/server.h"
#include "tests/bench/echo.h"
#include "tests/bench/expect.h"

static void answer(Client *client, const Message *message)
{
    server_reply(message, message->data, message->size);
}

int main(void)
{
    static const Server server = {
        .service = "echo",
        .max_clients = 1,
        .message_size = sizeof(EchoWord),
        .message = answer,
    };

    expect(server_run(&server) == ERR_NONE, "serving");
    return 0;
}
