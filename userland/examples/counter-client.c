/*
 * Adds its arguments to the example server's total. In the shell:
 *
 *     with counter /examples/counter-client 1 2 3
 *
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "counter.h"
#include "skerry/session.h"

static Status add(Session *session, const char *number)
{
    CounterReply reply;
    int64_t amount;
    char *end;

    errno = 0;
    amount = strtol(number, &end, 10);
    if (errno || end == number || *end) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(send_gate_call(&session->gate, &amount, sizeof(amount), &reply,
                       sizeof(reply), NULL));
    TRY((Status)reply.status);
    printf("%ld from this client, %ld in all\n", reply.own, reply.total);
    return ERR_NONE;
}

int main(int argc, char **argv)
{
    Session session;
    Status status = session_open(&session, COUNTER_SERVICE, NULL);

    if (status != ERR_NONE) {
        errx(1, "%s: %s", COUNTER_SERVICE, status_text(status));
    }
    for (int i = 1; i < argc; i++) {
        status = add(&session, argv[i]);
        if (status != ERR_NONE) {
            errx(1, "%s: %s", argv[i], status_text(status));
        }
    }
    return 0;
}
