/*
 * The process server: decodes the requests of abi/process.h
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "abi/protocol.h"
#include "servers/process/table.h"
#include "skerry/syscall.h"

/* Running processes, and sessions. Their slots fill most of 1024 headers. */
#define MAX_PROCESSES 320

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

/* For what only a process can ask, about itself */
static Status run_own_request(Process *process, const ProcessRequest *request)
{
    if (!process) {
        return ERR_NO_PROCESS;
    }
    switch (request->operation) {
    case PROCESS_RELEASE:
        process->has_released = true;
        if (!process->adopted) {
            wait_try_to_end(process->keeper);
        }
        return ERR_NONE;
    case PROCESS_NEW_SESSION:
        return group_begin_session(process);
    case PROCESS_SET_FOREGROUND:
        return group_set_foreground(process, request->value);
    default:
        process->has_terminal = false;
        return ERR_NONE;
    }
}

static Status run_request(Keeper *keeper, const ProcessRequest *request,
                          ProcessReply *reply)
{
    Process *process;

    switch (request->operation) {
    case PROCESS_START:
        TRY(find_unstarted(keeper, request->id, &process));
        return table_start(process, request->value,
                           request->flags & PROCESS_COUNTED);
    case PROCESS_MAP:
        TRY(find_unstarted(keeper, request->id, &process));
        return cost_map_flat(process);
    case PROCESS_LINK:
        return link_unstarted(keeper, request->id, request->value);
    case PROCESS_DISCARD:
        TRY(find_unstarted(keeper, request->id, &process));
        table_remove(process);
        return ERR_NONE;
    case PROCESS_CANCEL_WAIT:
        wait_cancel(keeper);
        return ERR_NONE;
    case PROCESS_KILL:
        return signal_send(keeper, request, &reply->survives);
    case PROCESS_KILL_ORPHANS:
        signal_kill_orphans(keeper, request->id);
        return ERR_NONE;
    case PROCESS_DROP_RECORDS:
        keeper->drops_records = request->value;
        return ERR_NONE;
    case PROCESS_SET_GROUP:
        return group_set(keeper, request->id, request->value);
    case PROCESS_RELEASE:
    case PROCESS_NEW_SESSION:
    case PROCESS_SET_FOREGROUND:
    case PROCESS_LEAVE_TERMINAL:
        return run_own_request(keeper->process, request);
    default:
        return ERR_UNKNOWN_CALL;
    }
}

static void handle_take_signal(const Keeper *keeper, uint64_t handled,
                               const Message *message)
{
    ProcessSignalReply reply = { .status = ERR_NO_PROCESS };

    if (keeper->process) {
        reply.status = ERR_NONE;
        reply.taken = signal_take(keeper->process, handled);
    }
    server_reply(message, &reply, sizeof(reply));
}

static void handle_describe(const Keeper *keeper, uint32_t id,
                            const Message *message)
{
    ProcessRelationsReply reply = { 0 };

    reply.status = group_describe(keeper, id, &reply.relations);
    server_reply(message, &reply, sizeof(reply));
}

static void handle_take_counters(Keeper *keeper, const Message *message)
{
    ProcessCountersReply reply = { 0 };

    reply.status = count_take(keeper, &reply.counters);
    server_reply(message, &reply, sizeof(reply));
}

static void handle_message(Client *client, const Message *message)
{
    ProcessReply reply = { .status = ERR_MALFORMED };
    ProcessRequest request;

    if (message->size != sizeof(request)) {
        server_reply(message, &reply, sizeof(reply));
        return;
    }
    request = *(const ProcessRequest *)message->data;
    switch (request.operation) {
    case PROCESS_WAIT:
    case PROCESS_AWAIT_RELEASE:
        wait_begin(client->state, &request, message);
        break;
    case PROCESS_TAKE_SIGNAL:
        handle_take_signal(client->state, request.value, message);
        break;
    case PROCESS_TAKE_COUNTERS:
        handle_take_counters(client->state, message);
        break;
    case PROCESS_DESCRIBE:
        handle_describe(client->state, request.id, message);
        break;
    default:
        reply.status = run_request(client->state, &request, &reply);
        server_reply(message, &reply, sizeof(reply));
    }
}

static Status obtain_process(Keeper *keeper, Exchange *exchange,
                             const ProcessLimits *limits)
{
    Process *process;

    if (exchange->count != PROCESS_CAPS) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(table_create(keeper, exchange->data, limits, &process));
    exchange->first = process->caps;
    exchange->answer_size = sizeof(process->info);
    memcpy(exchange->answer, &process->info, sizeof(process->info));
    return ERR_NONE;
}

static Status obtain_session(const Keeper *keeper, Exchange *exchange)
{
    const ProcessRequest *request = exchange->data;
    Process *process;
    Client *session;

    TRY(find_unstarted(keeper, request->id, &process));
    if (process->session) {
        return ERR_ALREADY_GRANTED;
    }
    TRY(server_clone(exchange, &session));
    table_attach_session(process, session);
    return ERR_NONE;
}

/* The exchange is the parent's, so the child gets its session from us. */
static Status delegate_session(Process *process, Exchange *exchange,
                               Selector destination)
{
    Client *session;

    _Static_assert(PROCESS_CAPS == SESSION_CAPS, "one count does for both");
    TRY(server_clone(exchange, &session));
    TRY(SYSCALL(delegate, .vpe = process->caps, .source = exchange->first,
                .destination = destination, .count = SESSION_CAPS,
                .rights = RIGHTS_ALL));
    table_attach_session(process, session);
    return ERR_NONE;
}

static Status obtain_fork(Keeper *keeper, Exchange *exchange)
{
    const ProcessForkRequest *request = exchange->data;
    Process *process;
    bool has_priority;
    Status status;

    TRY(table_fork(keeper, request->name, &process, &has_priority));
    status = delegate_session(process, exchange, request->session);
    if (status != ERR_NONE) {
        table_remove(process);
        return status;
    }
    exchange->first = process->caps;
    exchange->answer_size = sizeof(ProcessForkAnswer);
    *(ProcessForkAnswer *)exchange->answer =
        (ProcessForkAnswer){ process->info, has_priority };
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
        return obtain_process(client->state, exchange, NULL);
    }
    if (asks(exchange, PROCESS_CREATE_LIMITED, sizeof(ProcessLimitedRequest))) {
        const ProcessLimitedRequest *request = exchange->data;

        return obtain_process(client->state, exchange, &request->limits);
    }
    if (asks(exchange, PROCESS_SESSION, sizeof(ProcessRequest))) {
        return obtain_session(client->state, exchange);
    }
    if (asks(exchange, PROCESS_FORK, sizeof(ProcessForkRequest))) {
        return obtain_fork(client->state, exchange);
    }
    return ERR_MALFORMED;
}

/* The client never learnt of its new process, so it could not discard it. */
static void handle_undo(Client *client, const Exchange *exchange)
{
    if (!asks(exchange, PROCESS_SESSION, sizeof(ProcessRequest))) {
        table_remove(table_find(((const VpeInfo *)exchange->answer)->id));
    }
}

static Status handle_admit(Client *client, const PayerInfo *payer)
{
    TRY(payer_admit(client, payer));
    ((Keeper *)client->state)->payer = client->payer;
    return ERR_NONE;
}

static void handle_close(Client *client)
{
    table_release_keeper(client->state);
}

static void handle_end(uint64_t id, const Notice *notice)
{
    Process *process = table_find(id);
    Keeper *keeper;

    /* One that failed to start is gone, or about to be discarded. */
    if (!process || process->info.state != VPE_RUNNING) {
        return;
    }
    count_end(process);
    table_bury(process, &notice->exit);
    if (process->adopted) {
        table_remove(process);
        return;
    }
    keeper = process->keeper;
    signal_child_end(process);
    if (keeper->drops_records) {
        table_remove(process);
    }
    wait_try_to_end(keeper);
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
    PROTOCOL_OPERATION(PROCESS_TAKE_SIGNAL, TAKE_SIGNAL, ProcessRequest,
                       ProcessSignalReply);
    PROTOCOL_OPERATION(PROCESS_RELEASE, RELEASE, ProcessRequest, ProcessReply);
    PROTOCOL_OPERATION(PROCESS_AWAIT_RELEASE, AWAIT_RELEASE, ProcessRequest,
                       ProcessReply);
    PROTOCOL_OPERATION(PROCESS_KILL_ORPHANS, KILL_ORPHANS, ProcessRequest,
                       ProcessReply);
    PROTOCOL_OPERATION(PROCESS_DROP_RECORDS, DROP_RECORDS, ProcessRequest,
                       ProcessReply);
    PROTOCOL_OPERATION(PROCESS_DESCRIBE, DESCRIBE, ProcessRequest,
                       ProcessRelationsReply);
    PROTOCOL_OPERATION(PROCESS_SET_GROUP, SET_GROUP, ProcessRequest,
                       ProcessReply);
    PROTOCOL_OPERATION(PROCESS_NEW_SESSION, NEW_SESSION, ProcessRequest,
                       ProcessReply);
    PROTOCOL_OPERATION(PROCESS_SET_FOREGROUND, SET_FOREGROUND, ProcessRequest,
                       ProcessReply);
    PROTOCOL_OPERATION(PROCESS_LEAVE_TERMINAL, LEAVE_TERMINAL, ProcessRequest,
                       ProcessReply);
    PROTOCOL_OPERATION(PROCESS_TAKE_COUNTERS, TAKE_COUNTERS, ProcessRequest,
                       ProcessCountersReply);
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
        .admit = handle_admit,
        .dismiss = payer_dismiss,
        .obtain = handle_obtain,
        .undo = handle_undo,
        .close = handle_close,
        .message = handle_message,
        .notice = handle_end,
        .start = jobs_init,
    };

    return (int)server_run(&server);
}
