/*
 * A client, a server and a memory, wired up as a kernel would
 *
 *   client: TO_SERVER (2 credits), REPLIES (2 slots), WINDOW (onto the memory)
 *   server: REQUESTS (4 slots)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_DTU_FIXTURE_H
#define TESTS_UNIT_DTU_FIXTURE_H

#include "rig.h"

#define MEMORY_SIZE 0x10000
#define ENDPOINTS 8
#define HEADERS 64

enum {
    TO_SERVER,
    REPLIES,
    WINDOW,
    REQUESTS,
    SPARE
};
enum {
    CLIENT_VPE = 7,
    SERVER_VPE = 8
};

#define LABEL 0x1122334455667788
#define REPLY_LABEL 0x99
#define CREDITS 2
#define REQUEST_SLOTS 4
#define SLOT_SIZE 64
#define MAX_PAYLOAD (SLOT_SIZE - sizeof(MessageHeader))
#define BUFFER 0x1000
#define DATA 0x8000
#define WINDOW_BASE 0x2000
#define WINDOW_SIZE 0x1000

extern RigElement *kernel, *client, *server, *dram;

int set_up(void **state);
#define TEST(name) cmocka_unit_test_setup(name, set_up)

#define REGISTERS(element) (&(element)->registers[DTU_SET_PROGRAM])

static inline Status run(RigElement *element, DtuOpcode opcode,
                         unsigned endpoint)
{
    return rig_run(element, DTU_SET_PROGRAM, opcode, endpoint);
}

static inline Status ring(RigElement *element, unsigned word, unsigned endpoint)
{
    return rig_ring(element, DTU_SET_PROGRAM, word, endpoint);
}

static inline Status status_of(const RigElement *element)
{
    return (Status)REGISTERS(element)->status;
}

/* These take no time, whatever the rig's latency is. */
Status external(RigElement *target, ExternalOpcode opcode, DtuExternal request);
Status configure(RigElement *target, unsigned endpoint, EndpointConfig config);
Status invalidate(RigElement *target, unsigned endpoint, bool force);

EndpointConfig to_server(unsigned credits);
EndpointConfig receiver(unsigned slots);
EndpointConfig window(unsigned rights);

/* Puts a text, with its zero, where the next command takes its data from. */
void prepare(RigElement *element, const char *text);
Status send_text(const char *text);
Status reply_text(MessageId message, const char *text);

/* Checks the message that the last command fetched, and returns its id. */
MessageId assert_fetched(RigElement *element, const char *text);
MessageId fetch(RigElement *element, unsigned endpoint, const char *text);
const MessageHeader *fetched_header(RigElement *element);

unsigned credits_left(void);

#endif
