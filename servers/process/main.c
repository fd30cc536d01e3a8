/*
 * The process server: decodes the requests of abi/process.h, and answers waits
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "abi/protocol.h"
#include "servers/process/table.h"

/* Running processes, and sessions. Their slots fill most of 1024 headers. */
#define MAX_PROCESSES 320

static void reply(const Message *message, Status status, const VpeInfo *info)
{
    ProcessReply answer = { .status = status };

    if (info) {
        answer.info = *info;
    }
    server_reply(message, &answer, sizeof(answer));
}

static void end_wait(Keeper *keeper, Status status, const VpeInfo *info)
{
    if (keeper->wait.id) {
        reply(&keeper->wait, status, info);
        keeper->wait.id = 0;
    }
}

/* Answers the session's WAIT, unless that has to go on. */
static void try_to_end_wait(Keeper *keeper)
{
    Process *process;
    Status status;

    if (!keeper->wait.id) {
        return;
    }
    status = table_find_ended(keeper, keeper->awaited, &process);
    if (status == ERR_NONE) {
        VpeInfo info = process->info;

        table_remove(process);
        end_wait(keeper, ERR_NONE, &info);
    } else if (status != ERR_WOULD_BLOCK) {
        end_wait(keeper, status, NULL);
    }
}

static void handle_wait(Keeper *keeper, const ProcessRequest *request,
                        const Message *message)
{
    if (keeper->wait.id) {
        reply(message, ERR_TOO_MANY_REQUESTS, NULL);
        return;
    }
    keeper->wait = *message;
    keeper->awaited = request->id;
    try_to_end_wait(keeper);
    if (request->flags & PROCESS_NO_BLOCK) {
        end_wait(keeper, ERR_WOULD_BLOCK, NULL);
    }
}

static Status find_unstarted(const Keeper *keeper, uint32_t id,
                             Process **process)
{
    TRY(table_find_child(keeper, id, process));
    return (*process)->info.state == VPE_CREATED ? ERR_NONE : ERR_VPE_STARTED;
}

static Status link_unstarted(const Keeper *keeper, uint32_t id, uint64_t other)
{
    Process *writer;
    Process *reader;

    TRY(find_unstarted(keeper, id, &writer));
    TRY(find_unstarted(keeper, other <= UINT32_MAX ? other : 0, &reader));
    return link_create(writer, reader);
}

static Status run_request(Keeper *keeper, const ProcessRequest *request)
{
    Process *process;

    switch (request->operation) {
    case PROCESS_START:
        TRY(find_unstarted(keeper, request->id, &process));
        return table_start(process, request->value);
    case PROCESS_MAP:
        TRY(find_unstarted(keeper, request->id, &process));
        return table_map_flat(process);
    case PROCESS_LINK:
        return link_unstarted(keeper, request->id, request->value);
    case PROCESS_DISCARD:
        TRY(find_unstarted(keeper, request->id, &process));
        table_remove(process);
        return ERR_NONE;
    case PROCESS_CANCEL_WAIT:
        end_wait(keeper, ERR_CANCELLED, NULL);
        return ERR_NONE;
    case PROCESS_KILL:
        if (request->value > PROCESS_MAX_SIGNAL) {
            return ERR_BAD_ARGUMENT;
        }
        return table_kill(keeper, request->id, request->value,
                          request->flags & PROCESS_DESCENDANTS);
    default:
        return ERR_UNKNOWN_CALL;
    }
}

static void handle_message(Client *client, const Message *message)
{
    ProcessRequest request;

    if (message->size != sizeof(request)) {
        reply(message, ERR_MALFORMED, NULL);
        return;
    }
    request = *(const ProcessRequest *)message->data;
    if (request.operation == PROCESS_WAIT) {
        handle_wait(client->state, &request, message);
    } else {
        reply(message, run_request(client->state, &request), NULL);
    }
}

static Status obtain_process(Keeper *keeper, Exchange *exchange)
{
    Process *process;

    if (exchange->count != PROCESS_CAPS) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(table_create(keeper, exchange->data, &process));
    exchange->first = process->caps;
    exchange->answer_size = sizeof(process->info);
    memcpy(exchange->answer, &process->info, sizeof(process->info));
    return ERR_NONE;
}

static Status obtain_session(const Keeper *keeper, Exchange *exchange)
{
    const ProcessRequest *request = exchange->data;
    Process *process;

    TRY(find_unstarted(keeper, request->id, &process));
    if (process->session) {
        return ERR_ALREADY_GRANTED;
    }
    TRY(server_clone(exchange, &process->session));
    ((Keeper *)process->session->state)->process = process;
    return ERR_NONE;
}

static bool asks(const Exchange *exchange, ProcessOperation operation,
                 size_t size)
{
    return exchange->size == size &&
           *(const uint32_t *)exchange->data == operation;
}

static Status handle_obtain(Client *client, Exchange *exchange)
{
    if (asks(exchange, PROCESS_CREATE, sizeof(ProcessCreateRequest))) {
        return obtain_process(client->state, exchange);
    }
    if (asks(exchange, PROCESS_SESSION, sizeof(ProcessRequest))) {
        return obtain_session(client->state, exchange);
    }
    return ERR_MALFORMED;
}

/* The client never learnt of its new process, so it could not discard it. */
static void handle_undo(Client *client, const Exchange *exchange)
{
    if (asks(exchange, PROCESS_CREATE, sizeof(ProcessCreateRequest))) {
        table_remove(table_find(((const VpeInfo *)exchange->answer)->id));
    }
}

static void handle_close(Client *client)
{
    table_release_keeper(client->state);
}

static void handle_end(uint64_t id, const Notice *notice)
{
    Process *process = table_find(id);

    /* One that failed to start is gone, or about to be discarded. */
    if (!process || process->info.state != VPE_RUNNING) {
        return;
    }
    table_bury(process, &notice->exit);
    if (process->adopted) {
        table_remove(process);
    } else {
        try_to_end_wait(process->keeper);
    }
}

PROTOCOL(process)
{
    PROTOCOL_NUMBER_IN(ProcessRequest, operation);
    PROTOCOL_STATUS_IN(ProcessReply, status);
    PROTOCOL_OPERATION(PROCESS_START, START, ProcessRequest, ProcessReply);
    PROTOCOL_OPERATION(PROCESS_DISCARD, DISCARD, ProcessRequest, ProcessReply);
    PROTOCOL_OPERATION(PROCESS_WAIT, WAIT, ProcessRequest, ProcessReply);
    PROTOCOL_OPERATION(PROCESS_CANCEL_WAIT, CANCEL_WAIT, ProcessRequest,
                       ProcessReply);
    PROTOCOL_OPERATION(PROCESS_KILL, KILL, ProcessRequest, ProcessReply);
    PROTOCOL_OPERATION(PROCESS_MAP, MAP, ProcessRequest, ProcessReply);
    PROTOCOL_OPERATION(PROCESS_LINK, LINK, ProcessRequest, ProcessReply);
}

int main(void)
{
    static const Server server = {
        .service = PROCESS_SERVICE,
        .max_clients = MAX_PROCESSES,
        .credits = PROCESS_CREDITS,
        .message_size = sizeof(ProcessRequest),
        .state_size = sizeof(Keeper),
        .max_watches = MAX_PROCESSES,
        .obtain = handle_obtain,
        .undo = handle_undo,
        .close = handle_close,
        .message = handle_message,
        .notice = handle_end,
        .start = jobs_init,
    };

    return (int)server_run(&server);
}
