/*
 * Readiness: which files can be read or written without waiting
 *
 * One POLL waits at each server, and those that lose the race are cancelled. A
 * message has room for FILE_MAX_POLL handles. Any more go ahead of it in
 * messages of the same round, which the server remembers.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/file/internal.h"
#include "userland/lib/interrupt.h"

#define ALWAYS_READY (EVENT_READABLE | EVENT_WRITABLE)

/* Blocking requests have the tag zero. */
enum {
    TAG_BEGUN = 1,
    TAG_ALL,
};

static Status poll_finish(Connection *connection, Request *request,
                          unsigned tag)
{
    FileRequest cancel = { FILE_CANCEL, .argument = tag };
    const FileReply *answer = request->reply;
    FileReply reply;

    if (!request_is_done(request) &&
        connection_call(connection, &cancel, &reply) != ERR_NONE) {
        request_abandon(request);
    }
    if (request_wait(request) == ERR_CHANNEL_LOST) {
        connection->is_lost = true;
    }
    TRY(session_status(request->status));
    return (Status)answer->status;
}

/* Many files at once */

/* The watches that one server has to answer */
typedef struct Batch {
    Connection *connection;
    FileWatch *first; /* of those that are in `entries` */
    unsigned count;
    bool has_overflowed;
    Request request;
    struct {
        FileReply header;
        FilePollEntry
            entries[FILE_MAX_POLL]; /* the question, then the answer */
    } reply;
} Batch;

typedef struct Round {
    FileWatch *watches;
    size_t watch_count;
    Batch *batches;
    size_t batch_count;
    uint32_t number;
    bool has_ready;
} Round;

/* NULL if the answer is known here */
static Connection *watch_server(const FileWatch *watch)
{
    const File *file = descriptor_file(watch->fd);

    if (file && (file->identity.kind == KIND_STREAM ||
                 (watch->events & EVENT_UNLOCKED))) {
        return file->connection;
    }
    return NULL;
}

/* A server that fails has broken its files. */
static void batch_report(Batch *batch, Round *round, Status status)
{
    const FilePollEntry *entry = batch->reply.entries;

    if (status == ERR_WOULD_BLOCK || status == ERR_CANCELLED) {
        batch->count = 0;
    }
    for (FileWatch *watch = batch->first; batch->count > 0; watch++) {
        if (watch_server(watch) == batch->connection) {
            watch->ready = status == ERR_NONE ? entry++->events : EVENT_BROKEN;
            round->has_ready |= watch->ready != 0;
            batch->count--;
        }
    }
}

static FileRequest batch_request(const Batch *batch, const Round *round)
{
    return (FileRequest){ FILE_POLL, .tag = TAG_ALL,
                          .argument =
                              batch->has_overflowed ? round->number : 0 };
}

static void batch_ask(Batch *batch, Round *round)
{
    FileRequest request = batch_request(batch, round);
    size_t size = batch->count * sizeof(FilePollEntry);
    Payload payload = { batch->reply.entries, size, batch->reply.entries, size,
                        0 };

    request.flags = REQUEST_NO_WAIT;
    batch_report(
        batch, round,
        connection_exchange(batch->connection, &request, &payload, NULL));
}

static Status batch_send(Batch *batch, const Round *round)
{
    size_t size = batch->count * sizeof(FilePollEntry);
    struct {
        FileRequest header;
        FilePollEntry entries[FILE_MAX_POLL];
    } message;

    message.header = batch_request(batch, round);
    message.header.flags = batch->has_overflowed ? REQUEST_WHOLE_ROUND : 0;
    memcpy(message.entries, batch->reply.entries, size);
    batch->request =
        (Request){ .reply = &batch->reply, .capacity = sizeof(batch->reply) };
    TRY(connection_open(batch->connection));
    return request_send(&batch->request, &batch->connection->session.gate,
                        &message, sizeof(message.header) + size);
}

static Batch *round_find_batch(Round *round, Connection *connection)
{
    Batch *batch = round->batches;

    for (; batch < round->batches + round->batch_count; batch++) {
        if (batch->connection == connection) {
            return batch;
        }
    }
    round->batch_count++;
    batch->connection = connection;
    batch->count = 0;
    batch->has_overflowed = false;
    return batch;
}

static void round_add(Round *round, FileWatch *watch)
{
    Connection *connection = watch_server(watch);
    File *file = descriptor_file(watch->fd);

    watch->ready = 0;
    if (!connection) {
        if (watch->fd >= 0) {
            watch->ready = file ? watch->events & ALWAYS_READY : EVENT_CLOSED;
            round->has_ready |= watch->ready != 0;
        }
        return;
    }

    /* The server has to know what was read. If it is gone, POLL says so. */
    if (file->window.operation == FILE_NEXT_IN && file->window.is_sequential) {
        (void)file_settle(file);
    }

    Batch *batch = round_find_batch(round, connection);
    if (batch->count == FILE_MAX_POLL) {
        batch->has_overflowed = true;
        batch_ask(batch, round);
    }
    if (batch->count == 0) {
        batch->first = watch;
    }
    batch->reply.entries[batch->count++] =
        (FilePollEntry){ file->identity.handle, watch->events };
}

static Status round_wait(Round *round, uint64_t time_limit)
{
    Request *requests[MAX_CONNECTIONS];
    Status status = ERR_NONE;
    size_t sent = 0;
    size_t index;

    while (status == ERR_NONE && sent < round->batch_count) {
        Batch *batch = &round->batches[sent];

        status = batch_send(batch, round);
        if (status == ERR_NONE) {
            requests[sent++] = &batch->request;
        } else if (status != ERR_TOO_MANY_REQUESTS) {
            batch_report(batch, round, status);
        }
    }
    if (status == ERR_NONE) {
        status = request_wait_any(requests, sent, time_limit, &index);
    }
    for (Batch *batch = round->batches; batch < round->batches + sent;
         batch++) {
        batch_report(batch, round,
                     poll_finish(batch->connection, &batch->request, TAG_ALL));
    }
    return status;
}

/* ERR_NONE with nothing ready: a file of an earlier message has become so. */
static Status round_run(Round *round, bool wait, uint64_t time_limit)
{
    static uint32_t last_number;

    last_number = last_number % UINT32_MAX + 1;
    round->number = last_number;
    round->batch_count = 0;
    for (size_t i = 0; i < round->watch_count; i++) {
        round_add(round, &round->watches[i]);
    }
    if (wait && !round->has_ready) {
        return round_wait(round, time_limit);
    }
    for (size_t i = 0; i < round->batch_count; i++) {
        batch_ask(&round->batches[i], round);
    }
    return ERR_WOULD_BLOCK;
}

static size_t count_servers(const FileWatch watches[], size_t count)
{
    bool is_counted[MAX_CONNECTIONS] = { false };
    size_t servers = 0;

    for (size_t i = 0; i < count; i++) {
        const Connection *connection = watch_server(&watches[i]);

        if (connection && !is_counted[connection - connections]) {
            is_counted[connection - connections] = true;
            servers++;
        }
    }
    return servers;
}

Status file_poll_all(FileWatch watches[], size_t count, bool wait,
                     uint64_t time_limit)
{
    Batch batches[max_u64(count_servers(watches, count), 1)];
    Round round = { watches, count, .batches = batches };
    uint64_t deadline = deadline_after(time_limit);
    Status status;

    do {
        status = round_run(&round, wait, deadline_remaining(deadline));
    } while (status == ERR_NONE && !round.has_ready);
    return round.has_ready ? ERR_NONE : leave_wait(status);
}

/* One file */

Status file_poll(int fd, unsigned events, bool wait, unsigned *ready)
{
    FileRequest request = { FILE_POLL, .flags = wait ? 0 : REQUEST_NO_WAIT };
    FilePollEntry entry = { .events = events };
    Payload payload = { &entry, sizeof(entry), &entry, sizeof(entry), 0 };
    File *file;

    TRY(descriptor_find(fd, &file));
    if (file->identity.kind != KIND_STREAM) {
        *ready = events & ALWAYS_READY;
        return ERR_NONE;
    }
    TRY(file_settle(file));
    entry.handle = file->identity.handle;

    Status status =
        connection_exchange(file->connection, &request, &payload, NULL);
    *ready = status == ERR_NONE ? entry.events : 0;
    return status == ERR_WOULD_BLOCK ? ERR_NONE : status;
}

static Status poll_send(FilePoll *poll, File *file, unsigned events)
{
    Connection *connection = file->connection;
    struct {
        FileRequest header;
        FilePollEntry entry;
    } message = { { FILE_POLL, .tag = TAG_BEGUN },
                  { file->identity.handle, events } };

    if (connection->is_polling) {
        return ERR_IN_USE;
    }
    TRY(file_settle(file));
    TRY(connection_open(connection));
    TRY(session_status(
        request_send(&poll->request, &connection->session.gate, &message,
                     sizeof(message.header) + sizeof(message.entry))));
    connection->is_polling = true;
    poll->connection = connection_hold(connection);
    return ERR_NONE;
}

Status file_poll_begin(FilePoll *poll, int fd, unsigned events)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    *poll = (FilePoll){
        .request = { .reply = &poll->reply, .capacity = sizeof(poll->reply) },
    };
    if (file->identity.kind == KIND_STREAM) {
        return poll_send(poll, file, events);
    }
    poll->reply.entry.events = events & ALWAYS_READY;
    return ERR_NONE;
}

Status file_poll_end(FilePoll *poll, unsigned *ready)
{
    Status status = ERR_NONE;

    if (poll->connection) {
        status = poll_finish(poll->connection, &poll->request, TAG_BEGUN);
        poll->connection->is_polling = false;
        connection_release(poll->connection);
        poll->connection = NULL;
    }
    *ready = status == ERR_NONE ? poll->reply.entry.events : 0;
    return status == ERR_CANCELLED ? ERR_NONE : status;
}
