/*
 * A server that does, or fails to do, whatever a case asks of it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_SERVICE_SERVER_H
#define TESTS_GUEST_SERVICE_SERVER_H

#include "skerry/server.h"

#define SERVICE "test"
#define MAX_CLIENTS 6
#define CREDITS 2
#define LARGE_MESSAGE 8704

/* The first word of a message, or of an exchange's data */
typedef enum Operation {
    OP_NONE,
    OP_SIZE,       /* answers with the message's size */
    OP_COUNT,      /* with the number of this session's messages */
    OP_CLIENTS,    /* with the number of sessions */
    OP_DEFER,      /* once an OP_RELEASE comes */
    OP_RELEASE,    /* with the number of deferred messages */
    OP_DEFERRED,   /* the same, without releasing them */
    OP_DISCONNECT, /* not at all */
    OP_RELAY,      /* with what the relay gate answers */
    OP_UNDONE,     /* with the number of undone exchanges */
    OP_PEEK,       /* with the first word of the delegated memory */
    OP_REFUSE,
    OP_DIE,
    OP_CLONE,
} Operation;

/* For OP_RELAY. A case creates it before it clones the server. */
extern SendGate relay_gate;

/* A VpeFunction. It needs the right to serve SERVICE. */
int serve(void *argument);

#endif
