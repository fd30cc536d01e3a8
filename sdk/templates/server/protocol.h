/* The service "tickets" hands out numbers, and none of them twice. */

#ifndef TICKETS_PROTOCOL_H
#define TICKETS_PROTOCOL_H

#include <stdint.h>

#define TICKETS_SERVICE "tickets"

enum {
    TICKETS_TAKE = 1,
};

typedef struct TicketRequest {
    uint64_t operation;
} TicketRequest;

typedef struct TicketReply {
    uint64_t status;
    uint64_t ticket;
    uint64_t held; /* how many this session has taken */
} TicketReply;

#endif
