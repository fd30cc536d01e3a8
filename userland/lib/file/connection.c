/*
 * Sessions with the servers of files, pipes and the terminal
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/file/internal.h"
#include "userland/lib/internal.h"

Connection connections[MAX_CONNECTIONS];
Connection *pipe_connection;
Connection *terminal_connection;

static struct {
    FileRequest header;
    char data[2 * FILE_PATH_SIZE];
} outgoing;

static struct {
    FileReply header;
    char data[FILE_MAX_DATA];
} incoming;

Status connection_create(Connection **connection)
{
    for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
        if (connections[i].users == 0) {
            connections[i] = (Connection){ .users = 1 };
            *connection = &connections[i];
            return ERR_NONE;
        }
    }
    return ERR_TOO_MANY_FILES;
}

Connection *connection_hold(Connection *connection)
{
    connection->users++;
    return connection;
}

void connection_release(Connection *connection)
{
    if (--connection->users == 0 && connection->session.selector) {
        slots_forget_connection(connection);
        session_close(&connection->session);
    }
}

static Status open_at_service(Connection *connection)
{
    TRY(session_open_at(&connection->session, connection->service, NULL));
    connection->service = 0;
    return ERR_NONE;
}

Status connection_open(Connection *connection)
{
    return connection->service ? open_at_service(connection) : ERR_NONE;
}

Status connection_clone(Connection *connection, const FileClone *request,
                        Selector vpe, Selector first)
{
    SyscallData data = { .request = request, .request_size = sizeof(*request) };

    TRY(connection_open(connection));
    return session_status(
        session_obtain(&connection->session, vpe, first, SESSION_CAPS, &data));
}

Status connection_catch_up(Connection *connection)
{
    TRY(connection_open(connection));
    return session_status(
        session_obtain(&connection->session, SEL_VPE, SEL_FIRST_FREE, 0, NULL));
}

/* One user is `pipe_connection` itself, so any more are open pipes. */
void pipes_catch_up(void)
{
    if (pipe_connection && pipe_connection->users > 1) {
        (void)connection_catch_up(pipe_connection);
    }
}

static Status call(Connection *connection, const void *request, size_t size,
                   void *reply, size_t capacity, size_t *reply_size)
{
    Status status = session_status(send_gate_call(
        &connection->session.gate, request, size, reply, capacity, reply_size));

    if (status == ERR_SERVER_GONE) {
        connection->is_lost = true;
    }
    return status;
}

Status connection_call(Connection *connection, const FileRequest *request,
                       FileReply *reply)
{
    reply->flags = 0;
    reply->size = 0;
    TRY(connection_open(connection));
    TRY(call(connection, request, sizeof(*request), reply, sizeof(*reply),
             NULL));
    return (Status)reply->status;
}

char *connection_buffer(void)
{
    return outgoing.data;
}

Status connection_exchange(Connection *connection, const FileRequest *request,
                           Payload *payload, FileReply *reply)
{
    size_t size;

    TRY(connection_open(connection));
    outgoing.header = *request;
    if (payload->size > 0 && payload->data != outgoing.data) {
        memcpy(outgoing.data, payload->data, payload->size);
    }
    TRY(call(connection, &outgoing, sizeof(*request) + payload->size, &incoming,
             sizeof(incoming), &size));
    if (size < sizeof(FileReply)) {
        return ERR_BAD_ANSWER;
    }
    payload->result_size = min_u64(size - sizeof(FileReply), payload->capacity);
    if (payload->result_size > 0) {
        memcpy(payload->result, incoming.data, payload->result_size);
    }
    if (reply) {
        *reply = incoming.header;
    }
    return (Status)incoming.header.status;
}
