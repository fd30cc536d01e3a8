/*
 * Clients, which the harness plays on the DTUs of their cores
 *
 * All have the same plan for their selectors and endpoints. Init is the
 * witness, the one that behaves well.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_CLIENT_H
#define TESTS_FUZZ_SERVERS_CLIENT_H

#include "tests/fuzz/fuzz.h"
#include "tests/unit/kernel/calls.h"

#define SESSIONS 5
#define WINDOWS 2
#define CHILDREN 4

/* One more, with a second server */
#define SIDE_SESSION SESSIONS

enum {
    SEL_SERVICE = SEL,
    SEL_SIDE_SERVICE,
    SEL_ANSWERS,
    SEL_PEER, /* the VPE of another hostile client */
    SEL_SPARE,
    SEL_WINDOWS,
    SEL_SESSIONS = SEL_WINDOWS + WINDOWS,
    SEL_CHILDREN = SEL_SESSIONS + 2 * (SIDE_SESSION + 1),
    SEL_END = SEL_CHILDREN + 2 * CHILDREN,
};

enum {
    EP_ANSWERS = EP_FIRST_FREE,
    EP_SPARE,
    EP_WINDOWS,
    EP_SESSIONS = EP_WINDOWS + WINDOWS,
};

/* The session, and then its send gate */
#define SEL_SESSION(number) (SEL_SESSIONS + 2 * (number))

/* The VPE, and then its memory */
#define SEL_CHILD(number) (SEL_CHILDREN + 2 * (number))

/* The witness alone writes the first of these, and the others the second. */
#define SECRET 0xa5
#define SCRIBBLE 'h'

typedef struct Client {
    Core *core;
    uint32_t id; /* of its VPE */
} Client;

extern Client witness;

/* Where a client has the data of its transfers */
#define DATA LAYOUT_PROGRAM
#define DATA_SIZE (LAYOUT_MIN_SCRATCHPAD - DATA)

bool client_is_alive(const Client *client);
bool client_holds(const Client *client, Selector selector);

/* As call_kernel, but servers run too. ERR_BUSY if it is not answered yet. */
Status client_ask(const Client *client, const void *call, size_t size);
#define ASK(client, ...) client_ask(client, MAKE_CALL(__VA_ARGS__))

/* OPEN_SESSION, SESSION_OBTAIN or SESSION_DELEGATE, with data */
Status client_exchange(const Client *client, SessionObtainCall call,
                       const void *data, size_t size);
Status client_open(const Client *client, Selector service, unsigned session);

/* Gives it the gate for its servers' replies. */
void client_listen(const Client *client);

Status client_send(const Client *client, unsigned session, const void *data,
                   size_t size, unsigned reply_endpoint, uint64_t reply_label);

/* The next reply, until the next command; or NULL */
const MessageHeader *client_take_reply(const Client *client);

/* Sends, and requires the reply. */
const void *witness_call(unsigned session, const void *data, size_t size);

/* DTU_READ or DTU_WRITE, with the data at DATA */
Status client_transfer(const Client *client, DtuOpcode opcode,
                       unsigned endpoint, uint64_t offset, uint64_t size);

/* Puts all of a memory capability on EP_SPARE. */
Status client_activate_memory(const Client *client, Selector memory);

#endif
