/* client [COUNT]: takes that many tickets, in one session. */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <skerry/session.h>

#include "protocol.h"

static Status take(Session *session)
{
    TicketRequest request = { .operation = TICKETS_TAKE };
    TicketReply reply;

    TRY(send_gate_call(&session->gate, &request, sizeof(request), &reply,
                       sizeof(reply), NULL));
    TRY((Status)reply.status);
    printf("ticket %lu, %lu in this session\n", reply.ticket, reply.held);
    return ERR_NONE;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    Session session;
    Status status = session_open(&session, TICKETS_SERVICE, NULL);

    for (long i = 0; i < count && status == ERR_NONE; i++) {
        status = take(&session);
    }
    if (status != ERR_NONE) {
        errx(1, "%s: %s", TICKETS_SERVICE, status_text(status));
    }
    return 0;
}
