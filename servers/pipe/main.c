/*
 * The pipe server (thesis 4.5)
 *
 * Each end of a pipe is one open file, however many hold it. A named pipe has
 * as many ends as it was opened. The server allocates the buffer, unlike in the
 * thesis: a pipe must outlive its creator.
 *
 * Opening never waits. Until an end has met the other kind, its transfers do.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>
#include <string.h>

#include "servers/file-server/file_server.h"
#include "servers/pipe/ring.h"
#include "servers/pipe/spare.h"

typedef struct Pipe {
    Resource resource;
    unsigned readers; /* ends that can read */
    unsigned writers;
    Payer *payer; /* its creator's */
    MemoryGate buffer;
    Ring ring;
    Lines lines; /* of the ends that have met */
    uint64_t number;

    /* Of a named pipe */
    uint64_t key;
    Handle *claimant; /* whose window is a copy of the oldest data */
    Link link;
} Pipe;

typedef struct End {
    OpenFile file;
    bool has_met;
    bool is_hasty; /* opened with OPEN_NONBLOCK: it awaits no first writer */
} End;

_Static_assert(FILE_MAX_POLL * sizeof(FilePollEntry) <= PIPE_SHORT_SIZE,
               "no request is longer than a WRITE");

/* By their keys, which are random */
static List named_pipes[1024];

static List *named_like(uint64_t key)
{
    return &named_pipes[key % LENGTH_OF(named_pipes)];
}

static Pipe *pipe_of(const OpenFile *file)
{
    return CONTAINER_OF(file->resource, Pipe, resource);
}

static End *end_of(const OpenFile *file)
{
    return CONTAINER_OF(file, End, file);
}

static bool pipe_is_named(const Pipe *pipe)
{
    return link_is_listed(&pipe->link);
}

/* Data */

static Status pipe_find_data(const Handle *handle, RingSpan *span)
{
    const OpenFile *file = handle->file;
    const Pipe *pipe = pipe_of(file);
    const End *end = end_of(file);
    bool has_ended = pipe->writers == 0 && (end->has_met || end->is_hasty ||
                                            (file->flags & OPEN_NONBLOCK));

    if (pipe->claimant && pipe->claimant != handle) {
        handle_set_aside(pipe->claimant);
    }
    *span = ring_data(&pipe->ring);
    return span->size == 0 && !has_ended ? ERR_WOULD_BLOCK : ERR_NONE;
}

static Status pipe_find_room(const OpenFile *file, uint64_t wanted,
                             RingSpan *span)
{
    Pipe *pipe = pipe_of(file);
    uint64_t needed =
        wanted ? min_u64(wanted, PIPE_ATOMIC_SIZE) : PIPE_ATOMIC_SIZE;

    if (pipe->readers == 0) {
        return end_of(file)->has_met ? ERR_BROKEN_PIPE : ERR_WOULD_BLOCK;
    }
    if (!ring_has_room(&pipe->ring, needed)) {
        return ERR_WOULD_BLOCK;
    }
    *span = ring_reserve(&pipe->ring, needed);
    return ERR_NONE;
}

/* A named pipe can get another end at any time, so no window on it is kept. */
static Status pipe_offer(Handle *handle, Direction direction, uint64_t wanted,
                         Offer *offer)
{
    Pipe *pipe = pipe_of(handle->file);
    RingSpan span;

    offer->is_brief = pipe_is_named(pipe);
    if (direction == DIRECTION_IN) {
        TRY(pipe_find_data(handle, &span));
        offer->has_more = span.size < ring_unread(&pipe->ring);
        offer->claim = offer->is_brief ? &pipe->claimant : NULL;
    } else {
        TRY(pipe_find_room(handle->file, wanted, &span));
    }
    offer->piece = (Region){ &pipe->buffer, span.start, span.size };
    offer->whole = (Region){ &pipe->buffer, 0, RING_SIZE };
    return ERR_NONE;
}

static Status pipe_commit(Handle *handle, uint64_t used)
{
    Pipe *pipe = pipe_of(handle->file);

    if (handle->window.direction == DIRECTION_IN) {
        ring_consume(&pipe->ring, used);
    } else if (pipe->readers == 0) {
        return ERR_BROKEN_PIPE;
    } else {
        ring_produce(&pipe->ring, used);
    }
    return ERR_NONE;
}

static unsigned pipe_events(Handle *handle, unsigned wanted)
{
    const OpenFile *file = handle->file;
    const Pipe *pipe = pipe_of(file);
    bool has_met = end_of(file)->has_met;
    unsigned events = has_met ? EVENT_MET : 0;

    if (open_file_allows(file, DIRECTION_IN)) {
        events |= ring_unread(&pipe->ring) > 0 ? EVENT_READABLE : 0;
        events |= has_met && pipe->writers == 0 ? EVENT_HANGUP : 0;
    }
    if (open_file_allows(file, DIRECTION_OUT) && has_met) {
        events |=
            ring_has_room(&pipe->ring, PIPE_ATOMIC_SIZE) ? EVENT_WRITABLE : 0;
        events |= pipe->readers == 0 ? EVENT_BROKEN : 0;
    }
    return events;
}

/* Pipes and their ends */

static Status pipe_allocate(Payer *payer, Pipe **result)
{
    static uint64_t last_number;
    Pipe *pipe = calloc(1, sizeof(*pipe));

    if (!pipe) {
        return ERR_NO_MEMORY;
    }
    Status status =
        spare_take(&pipe->buffer)
            ? ERR_NONE
            : paid_memory_create(payer, &pipe->buffer, RING_SIZE, false);
    if (status != ERR_NONE) {
        free(pipe);
        return status;
    }
    pipe->payer = payer;
    pipe->number = ++last_number;
    *result = pipe;
    return ERR_NONE;
}

static void pipe_free_if_unused(Pipe *pipe)
{
    if (pipe->readers == 0 && pipe->writers == 0) {
        link_remove(&pipe->link);
        if (!spare_release(&pipe->buffer)) {
            paid_memory_destroy(pipe->payer, &pipe->buffer, RING_SIZE);
        }
        free(pipe);
    }
}

static bool pipe_has_both_kinds(const Pipe *pipe)
{
    return pipe->readers > 0 && pipe->writers > 0;
}

/* From now on it waits for the same as the other ends of its kind. */
static void end_meet(End *end)
{
    end->has_met = true;
    end->file.common_lines = &pipe_of(&end->file)->lines;
}

static void pipe_close(OpenFile *file)
{
    Pipe *pipe = pipe_of(file);

    pipe->readers -= open_file_allows(file, DIRECTION_IN);
    pipe->writers -= open_file_allows(file, DIRECTION_OUT);
    free(end_of(file));
    if (!pipe_has_both_kinds(pipe)) {
        resource_changed(&pipe->resource);
    }
    pipe_free_if_unused(pipe);
}

/* After an error, a pipe without any end is freed. */
static Status pipe_open(Pipe *pipe, FileClient *client, unsigned flags,
                        uint32_t *number)
{
    End *end = calloc(1, sizeof(*end));
    bool had_both_kinds = pipe_has_both_kinds(pipe);

    if (!end) {
        pipe_free_if_unused(pipe);
        return ERR_NO_MEMORY;
    }
    end->is_hasty = flags & OPEN_NONBLOCK;
    end->file.resource = &pipe->resource;
    end->file.flags = flags & (OPEN_ACCESS_MASK | OPEN_STATUS_MASK);
    pipe->readers += open_file_allows(&end->file, DIRECTION_IN);
    pipe->writers += open_file_allows(&end->file, DIRECTION_OUT);
    TRY(handle_create(client, &end->file, number));
    if (had_both_kinds) {
        end_meet(end);
    } else if (pipe_has_both_kinds(pipe)) {
        LIST_FOR_EACH (handle, &pipe->resource.handles, Handle, link) {
            end_meet(end_of(handle->file));
        }
        resource_changed(&pipe->resource);
    }
    return ERR_NONE;
}

static Pipe *pipe_find(uint64_t key)
{
    LIST_FOR_EACH (pipe, named_like(key), Pipe, link) {
        if (pipe->key == key) {
            return pipe;
        }
    }
    return NULL;
}

/* Operations */

static Status perform_pipe(FileCall *call)
{
    FilePair *pair = call_result(call, sizeof(*pair));
    unsigned flags = call->request->argument & OPEN_NONBLOCK;
    Pipe *pipe;

    if (!call->client->root) {
        return ERR_DENIED;
    }
    TRY(pipe_allocate(call->client->payer, &pipe));
    TRY(pipe_open(pipe, call->client, OPEN_READ | flags, &pair->reader));

    Status status =
        pipe_open(pipe, call->client, OPEN_WRITE | flags, &pair->writer);
    if (status != ERR_NONE) {
        handle_close(call->client, pair->reader, false);
    }
    return status;
}

static Status perform_open_pipe(FileCall *call)
{
    unsigned flags = call->request->argument;
    unsigned access = flags & OPEN_ACCESS_MASK;
    Pipe *pipe = pipe_find(call->request->offset);
    uint32_t number;

    if (!call->client->root || client_is_sealed(call->client)) {
        return ERR_DENIED;
    }
    if (access > OPEN_READ_WRITE) {
        return ERR_BAD_ARGUMENT;
    }
    if (access == OPEN_WRITE && (flags & OPEN_NONBLOCK) &&
        (!pipe || pipe->readers == 0)) {
        return ERR_NO_READER;
    }
    if (!pipe) {
        TRY(pipe_allocate(call->client->payer, &pipe));
        pipe->key = call->request->offset;
        list_append(named_like(pipe->key), &pipe->link);
    }
    TRY(pipe_open(pipe, call->client, flags, &number));
    call->reply.value = number;
    return ERR_NONE;
}

/* An end's only holder is better off with a window, if it leaves some data. */
static Status perform_read(FileCall *call)
{
    RingSpan span;

    TRY(call_take_turn(call, DIRECTION_IN));
    TRY(pipe_find_data(call->handle, &span));

    Pipe *pipe = pipe_of(call->file);
    uint64_t unread = ring_unread(&pipe->ring);
    uint64_t size = min_u64(call->request->size ?: unread, unread);

    if (size > min_u64(span.size, PIPE_SHORT_SIZE) ||
        (size < unread && call->file->holders == 1 && !pipe_is_named(pipe))) {
        return ERR_MESSAGE_TOO_LARGE;
    }
    if (size == 0) {
        return ERR_NONE;
    }
    TRY(memory_gate_read(&pipe->buffer, span.start, call_result(call, size),
                         size));

    /* A reader that was killed while it waited takes nothing with it. */
    if (call->has_waited) {
        TRY(call_answer_now(call));
    }
    ring_consume(&pipe->ring, size);
    resource_changed(&pipe->resource);
    return ERR_NONE;
}

static Status perform_write(FileCall *call)
{
    size_t size = call->data_size;
    RingSpan span;

    if (size == 0 || size > PIPE_SHORT_SIZE) {
        return ERR_MALFORMED;
    }
    TRY(call_take_turn(call, DIRECTION_OUT));
    TRY(pipe_find_room(call->file, size, &span));

    Pipe *pipe = pipe_of(call->file);

    TRY(memory_gate_write(&pipe->buffer, span.start, call->data, size));
    ring_produce(&pipe->ring, size);
    resource_changed(&pipe->resource);
    return ERR_NONE;
}

static Status perform_stat(FileCall *call)
{
    if (!call->handle || call->data_size != 0) {
        return ERR_NOT_DIRECTORY;
    }
    *(FileInfo *)call_result(call, sizeof(FileInfo)) = (FileInfo){
        .inode = pipe_of(call->file)->number,
        .volume = VOLUME_PIPES,
        .mode = MODE_PIPE | 0600,
        .links = 1,
    };
    return ERR_NONE;
}

static Status perform_unread(FileCall *call)
{
    if (!call->handle) {
        return ERR_BAD_FILE;
    }
    call->reply.size =
        ring_unread(&pipe_of(call->file)->ring) + call->handle->portion.size;
    return ERR_NONE;
}

static Status perform_take_changed(FileCall *call)
{
    FileClient *client = call->client;

    *(FileChanged *)call_result(call, sizeof(FileChanged)) = client->changed;
    client->changed = (FileChanged){ 0 };
    client->has_changed = false;
    return ERR_NONE;
}

static Status pipe_perform(FileCall *call)
{
    switch (call->request->operation) {
    case FILE_READ:
        return perform_read(call);
    case FILE_WRITE:
        return perform_write(call);
    case FILE_TAKE_CHANGED:
        return perform_take_changed(call);
    case FILE_PIPE:
        return perform_pipe(call);
    case FILE_OPEN_PIPE:
        return perform_open_pipe(call);
    case FILE_UNREAD:
        return perform_unread(call);
    case FILE_STAT:
        return perform_stat(call);
    default:
        return ERR_NOT_SUPPORTED;
    }
}

static void take_arguments(int count, char **arguments)
{
    if (count <= 1) {
        return;
    }
    if (count > 2 || strcmp(arguments[1], "spm") != 0) {
        file_server_fail("pipe: its only argument is spm", ERR_BAD_ARGUMENT);
    }
    Status status = spare_start();
    if (status != ERR_NONE) {
        file_server_fail("pipe: cannot get a spare scratchpad core", status);
    }
}

int main(int argc, char **argv)
{
    /* It stands for the right to make pipes. */
    static OpenFile root;

    static const FileBackend backend = {
        .service = "pipes",
        .max_data = PIPE_SHORT_SIZE,
        .root = &root,
        .offer = pipe_offer,
        .commit = pipe_commit,
        .events = pipe_events,
        .close = pipe_close,
        .perform = pipe_perform,
    };

    take_arguments(argc, argv);
    file_server_run(&backend);
}
