/*
 * Kills a server for a program that the manifest allows to ask
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/init/service.h"

#include <signal.h>
#include <string.h>

#include "abi/init.h"
#include "abi/protocol.h"
#include "skerry/capability.h"

#define MAX_CLIENTS 8

static Program *candidates;
static unsigned candidate_count;

static Status find_server(const char *name, Program **found)
{
    for (*found = candidates; *found < candidates + candidate_count; ++*found) {
        if ((*found)->service &&
            strncmp((*found)->description->name, name, VPE_NAME_SIZE) == 0) {
            return (*found)->running ? ERR_NONE : ERR_SERVER_GONE;
        }
    }
    return ERR_NOT_FOUND;
}

static Status begin_kill(const Message *message)
{
    const InitRequest *request = message->data;
    Program *program;

    if (message->size != sizeof(*request)) {
        return ERR_MALFORMED;
    }
    if (request->operation != INIT_KILL_SERVER) {
        return ERR_UNKNOWN_CALL;
    }
    TRY(find_server(request->name, &program));
    TRY(vpe_kill(&program->vpe, SIGKILL));
    program->is_being_killed = true;
    program->killing = *message;
    return ERR_NONE;
}

static void handle_message(Client *client, const Message *message)
{
    InitReply reply = { begin_kill(message) };

    if (reply.status != ERR_NONE) {
        server_reply(message, &reply, sizeof(reply));
    }
}

void service_report_end(Program *program)
{
    InitReply reply = { ERR_NONE };

    if (program->is_being_killed) {
        program->is_being_killed = false;
        server_reply(&program->killing, &reply, sizeof(reply));
    }
}

/* The loop finds its service by name, and init has no parent to name it. */
static void grant_to_self(const Grant *grant)
{
    StartHeader *own = &((StartInfo *)LAYOUT_START_INFO)->header;

    own->grants[own->grant_count++] = *grant;
}

Status service_create(Server *loop, Program programs[], unsigned count)
{
    Grant grant = { .name = INIT_SERVICE };

    TRY(selector_allocate(1, &grant.selector));
    TRY(SYSCALL(create_service, .destination = grant.selector));
    grant_to_self(&grant);
    candidates = programs;
    candidate_count = count;
    loop->service = INIT_SERVICE;
    loop->max_clients = MAX_CLIENTS;
    loop->message_size = sizeof(InitRequest);
    loop->message = handle_message;
    return ERR_NONE;
}

PROTOCOL(init)
{
    PROTOCOL_NUMBER_IN(InitRequest, operation);
    PROTOCOL_STATUS_IN(InitReply, status);
    PROTOCOL_OPERATION(INIT_KILL_SERVER, KILL_SERVER, InitRequest, InitReply);
}
