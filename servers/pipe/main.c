/*
 * The pipe server (thesis 4.5)
 *
 * Each end of a pipe is one open file, however many hold it. The server
 * allocates the buffer, unlike in the thesis: a pipe must outlive its creator.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "servers/file-server/file_server.h"
#include "servers/pipe/ring.h"

typedef struct Pipe {
    Resource resource;
    OpenFile reader;
    OpenFile writer;
    MemoryGate buffer;
    Ring ring;
    uint64_t number;
} Pipe;

static Pipe *pipe_of(const OpenFile *file)
{
    return CONTAINER_OF(file->resource, Pipe, resource);
}

static Status pipe_find_data(Pipe *pipe, RingSpan *span)
{
    *span = ring_data(&pipe->ring);
    return span->size == 0 && pipe->writer.holders > 0 ? ERR_WOULD_BLOCK
                                                       : ERR_NONE;
}

static Status pipe_find_room(Pipe *pipe, uint64_t wanted, RingSpan *span)
{
    uint64_t needed =
        wanted ? min_u64(wanted, PIPE_ATOMIC_SIZE) : PIPE_ATOMIC_SIZE;

    if (pipe->reader.holders == 0) {
        return ERR_BROKEN_PIPE;
    }
    if (!ring_has_room(&pipe->ring, needed)) {
        return ERR_WOULD_BLOCK;
    }
    *span = ring_reserve(&pipe->ring, needed);
    return ERR_NONE;
}

static Status pipe_offer(Handle *handle, Direction direction, uint64_t wanted,
                         Offer *offer)
{
    Pipe *pipe = pipe_of(handle->file);
    RingSpan span;

    if (direction == DIRECTION_IN) {
        TRY(pipe_find_data(pipe, &span));
        offer->has_more = span.size < ring_unread(&pipe->ring);
    } else {
        TRY(pipe_find_room(pipe, wanted, &span));
    }
    offer->piece = (Region){ &pipe->buffer, span.start, span.size };
    offer->whole = (Region){ &pipe->buffer, 0, RING_SIZE };
    return ERR_NONE;
}

static Status pipe_commit(Handle *handle, uint64_t used)
{
    Pipe *pipe = pipe_of(handle->file);

    if (handle->file == &pipe->reader) {
        ring_consume(&pipe->ring, used);
    } else if (pipe->reader.holders == 0) {
        return ERR_BROKEN_PIPE;
    } else {
        ring_produce(&pipe->ring, used);
    }
    return ERR_NONE;
}

static unsigned pipe_events(Handle *handle, unsigned wanted)
{
    const Pipe *pipe = pipe_of(handle->file);

    if (handle->file == &pipe->reader) {
        return (ring_unread(&pipe->ring) > 0 ? EVENT_READABLE : 0) |
               (pipe->writer.holders == 0 ? EVENT_HANGUP : 0);
    }
    return (ring_has_room(&pipe->ring, PIPE_ATOMIC_SIZE) ? EVENT_WRITABLE : 0) |
           (pipe->reader.holders == 0 ? EVENT_BROKEN : 0);
}

static void pipe_close(OpenFile *file)
{
    Pipe *pipe = pipe_of(file);

    if (pipe->reader.holders == 0 && pipe->writer.holders == 0) {
        memory_gate_destroy(&pipe->buffer);
        free(pipe);
    }
}

static Status pipe_allocate(unsigned flags, Pipe **result)
{
    static uint64_t last_number;
    Pipe *pipe = calloc(1, sizeof(*pipe));

    if (!pipe) {
        return ERR_NO_MEMORY;
    }
    Status status =
        memory_gate_create(&pipe->buffer, RING_SIZE, RIGHT_READ | RIGHT_WRITE);
    if (status != ERR_NONE) {
        free(pipe);
        return status;
    }
    pipe->reader.resource = &pipe->resource;
    pipe->reader.flags = OPEN_READ | flags;
    pipe->writer.resource = &pipe->resource;
    pipe->writer.flags = OPEN_WRITE | flags;
    pipe->number = ++last_number;
    *result = pipe;
    return ERR_NONE;
}

static Status perform_pipe(FileCall *call)
{
    FilePair *pair = call_result(call, sizeof(*pair));
    Pipe *pipe;

    if (!call->client->root) {
        return ERR_DENIED;
    }
    TRY(pipe_allocate(call->request->argument & OPEN_NONBLOCK, &pipe));
    TRY(handle_create(call->client, &pipe->reader, &pair->reader));

    Status status = handle_create(call->client, &pipe->writer, &pair->writer);
    if (status != ERR_NONE) {
        handle_close(call->client, pair->reader);
    }
    return status;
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

static Status pipe_perform(FileCall *call)
{
    switch (call->request->operation) {
    case FILE_PIPE:
        return perform_pipe(call);
    case FILE_STAT:
        return perform_stat(call);
    default:
        return ERR_NOT_SUPPORTED;
    }
}

int main(void)
{
    /* It stands for the right to make pipes. */
    static OpenFile root;

    static const FileBackend backend = {
        .service = "pipes",
        .max_data = FILE_MAX_POLL * sizeof(FilePollEntry),
        .root = &root,
        .offer = pipe_offer,
        .commit = pipe_commit,
        .events = pipe_events,
        .close = pipe_close,
        .perform = pipe_perform,
    };

    file_server_run(&backend);
}
