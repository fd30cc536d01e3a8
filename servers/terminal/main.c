/*
 * The terminal server: the host's three standard streams, as files
 *
 * A session that is opened at the service has them as its handles 0 to 2. One
 * that is a terminal on the host can be both read and written, as on Linux.
 * Any other behaves as the end of a pipe.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "servers/terminal/terminal.h"
#include "skerry/capability.h"

#define BUFFER_SIZE ((uint64_t)HOST_MAX_WRITE)

typedef struct TerminalFile {
    OpenFile file;
    Stream *stream;
    EarlyWrite early;
} TerminalFile;

/* A size that a program has set, and the host's at that time */
static struct {
    bool is_set;
    TerminalSize size;
    TerminalSize host;
} resized;

Terminal terminal;

Status host_status(const Request *request)
{
    const HostReply *reply = request->reply;

    return request->status != ERR_NONE ? ERR_IO : (Status)reply->status;
}

void terminal_resume(void)
{
    resource_changed(&terminal.resource);
    file_server_resume();
}

static Status stream_describe(Stream *stream, HostReply *reply)
{
    HostRequest request = { HOST_DESCRIBE, stream->channel, 0 };

    TRY(send_gate_call(&stream->gate, &request, sizeof(request), reply,
                       sizeof(*reply), NULL));
    return (Status)reply->status;
}

/* Files */

static Stream *stream_of(const OpenFile *file)
{
    return CONTAINER_OF(file, TerminalFile, file)->stream;
}

static Stream *output_of(const OpenFile *file)
{
    Stream *stream = stream_of(file);

    return stream->channel == HOST_STDIN ? &terminal.streams[HOST_STDOUT]
                                         : stream;
}

static EarlyWrite *early_write_of(const OpenFile *file)
{
    return &CONTAINER_OF(file, TerminalFile, file)->early;
}

/* A confined program that was given only an output must not get the keys. */
static bool has_keyboard(const Handle *handle)
{
    return !handle->client->is_confined ||
           stream_of(handle->file)->channel == HOST_STDIN;
}

static bool may_read(const Handle *handle)
{
    return open_file_allows(handle->file, DIRECTION_IN) && has_keyboard(handle);
}

static Status stream_open(FileClient *client, Stream *stream, unsigned flags,
                          uint32_t *number)
{
    TerminalFile *opened = calloc(1, sizeof(*opened));

    if (!opened) {
        return ERR_NO_MEMORY;
    }
    opened->file.resource = &terminal.resource;
    opened->file.flags = flags;
    opened->stream = stream;
    return handle_create(client, &opened->file, number);
}

static Status terminal_connect(FileClient *client)
{
    for (unsigned i = 0; i < TERMINAL_STREAMS; i++) {
        Stream *stream = &terminal.streams[i];
        unsigned access = i == HOST_STDIN ? OPEN_READ : OPEN_WRITE;
        uint32_t number;

        TRY(stream_open(client, stream,
                        stream->is_terminal ? OPEN_READ_WRITE : access,
                        &number));
    }
    return ERR_NONE;
}

static void terminal_close(OpenFile *file)
{
    output_forget(output_of(file), early_write_of(file));
    free(CONTAINER_OF(file, TerminalFile, file));
}

static Status terminal_offer(Handle *handle, Direction direction,
                             uint64_t wanted, Offer *offer)
{
    if (direction == DIRECTION_OUT) {
        return output_offer(output_of(handle->file), offer);
    }
    return may_read(handle) ? input_offer(wanted, offer) : ERR_DENIED;
}

static Status commit_output(FileCall *call, uint64_t used)
{
    bool is_early = call->request->flags & REQUEST_TRY;

    TRY(output_commit(output_of(call->file), used,
                      is_early ? early_write_of(call->file) : NULL));
    call->reply.flags |= is_early ? REPLY_EARLY : 0;
    return ERR_NONE;
}

static Status terminal_commit(Handle *handle, uint64_t used)
{
    if (handle->window.direction == DIRECTION_OUT) {
        return commit_output(handle->mover, used);
    }
    input_commit(used);
    return ERR_NONE;
}

static unsigned terminal_events(Handle *handle, unsigned wanted)
{
    const OpenFile *file = handle->file;

    return EVENT_MET | (early_write_of(file)->is_pending ? 0 : EVENT_DRAINED) |
           (may_read(handle) ? input_events(wanted) : 0) |
           (open_file_allows(file, DIRECTION_OUT)
                ? output_events(output_of(file))
                : 0);
}

/* Operations */

/* Opens /dev/tty. */
static Status perform_open(FileCall *call)
{
    Stream *stream = &terminal.streams[HOST_STDIN];
    unsigned flags = call->request->argument;
    uint32_t number;

    if (!stream->is_terminal) {
        return ERR_NOT_TERMINAL;
    }
    if ((flags & OPEN_ACCESS_MASK) > OPEN_READ_WRITE) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(stream_open(call->client, stream,
                    flags & (OPEN_ACCESS_MASK | OPEN_STATUS_MASK), &number));
    call->reply.value = number;
    return ERR_NONE;
}

static Status perform_stat(FileCall *call)
{
    const Stream *stream = stream_of(call->file);
    FileInfo *info = call_result(call, sizeof(*info));

    if (call->data_size != 0) {
        return ERR_NOT_DIRECTORY;
    }
    *info = (FileInfo){ .volume = VOLUME_TERMINAL, .links = 1 };
    if (stream->is_terminal) {
        info->inode = TERMINAL_STREAMS + 1;
        info->mode = MODE_DEVICE | 0620;
        info->device = DEVICE_TERMINAL;
    } else {
        info->inode = stream->channel + 1;
        info->mode = MODE_PIPE | 0600;
    }
    return ERR_NONE;
}

static Status perform_unread(FileCall *call)
{
    if (may_read(call->handle)) {
        call->reply.size = input_unread() + call->handle->portion.size;
    }
    return ERR_NONE;
}

static Status perform_drain(FileCall *call)
{
    EarlyWrite *early = early_write_of(call->file);
    Status outcome = early->outcome;

    early->outcome = ERR_NONE;
    return early->is_pending ? ERR_WOULD_BLOCK : outcome;
}

static Status host_size(TerminalSize *size)
{
    HostReply reply;

    TRY(stream_describe(&terminal.streams[HOST_STDIN], &reply));
    *size = (TerminalSize){ reply.rows, reply.columns };
    return ERR_NONE;
}

static Status perform_size(FileCall *call)
{
    TerminalSize host;

    TRY(host_size(&host));
    resized.is_set &=
        host.rows == resized.host.rows && host.columns == resized.host.columns;
    *(TerminalSize *)call_result(call, sizeof(TerminalSize)) =
        resized.is_set ? resized.size : host;
    return ERR_NONE;
}

static Status perform_resize(FileCall *call)
{
    TRY(call_argument(call, &resized.size, sizeof(resized.size)));
    TRY(host_size(&resized.host));
    resized.is_set = true;
    return ERR_NONE;
}

static TerminalInterrupt take_interrupt(Handle *handle)
{
    uint64_t taken = handle->interrupts;

    handle->interrupts = terminal.discipline.interrupts;
    if (taken < terminal.discipline.last_kill) {
        return INTERRUPT_KILL;
    }
    return taken < handle->interrupts ? INTERRUPT_ASK : INTERRUPT_NONE;
}

static Status perform_control(FileCall *call)
{
    Discipline *discipline = &terminal.discipline;
    FileOperation operation = call->request->operation;
    TerminalModes modes;

    if (operation != FILE_GET_TERMINAL && operation != FILE_TERMINAL_SIZE &&
        !has_keyboard(call->handle)) {
        return ERR_DENIED;
    }
    switch (operation) {
    case FILE_GET_TERMINAL:
        *(TerminalModes *)call_result(call, sizeof(modes)) = discipline->modes;
        return ERR_NONE;
    case FILE_SET_TERMINAL:
        TRY(call_argument(call, &modes, sizeof(modes)));
        input_set_modes(&modes);
        return ERR_NONE;
    case FILE_TERMINAL_SIZE:
        return perform_size(call);
    case FILE_RESIZE_TERMINAL:
        return perform_resize(call);
    case FILE_DISCARD_INPUT:
        input_discard();
        return ERR_NONE;
    case FILE_TAKE_INTERRUPT:
        call->reply.value = take_interrupt(call->handle);
        return ERR_NONE;
    default:
        return ERR_NOT_SUPPORTED;
    }
}

static Status terminal_perform(FileCall *call)
{
    FileOperation operation = call->request->operation;

    if (!call->handle) {
        return operation == FILE_OPEN ? perform_open(call) : ERR_NOT_SUPPORTED;
    }
    switch (operation) {
    case FILE_STAT:
        return perform_stat(call);
    case FILE_UNREAD:
        return perform_unread(call);
    case FILE_DRAIN:
        return perform_drain(call);
    default:
        return stream_of(call->file)->is_terminal ? perform_control(call)
                                                  : ERR_NOT_SUPPORTED;
    }
}

/* Start */

static Status stream_start(HostChannel channel, const char *grant)
{
    Stream *stream = &terminal.streams[channel];
    HostReply reply;

    stream->channel = channel;
    stream->buffer =
        (Region){ &terminal.buffers, channel * BUFFER_SIZE, BUFFER_SIZE };
    TRY(grant_find(grant, &stream->gate.selector));
    TRY(stream_describe(stream, &reply));
    stream->is_terminal = reply.value & HOST_IS_TERMINAL;
    return ERR_NONE;
}

static Status terminal_start(void)
{
    TRY(memory_gate_create(&terminal.buffers, TERMINAL_STREAMS * BUFFER_SIZE,
                           RIGHT_READ | RIGHT_WRITE));
    TRY(stream_start(HOST_STDIN, "stdin"));
    TRY(stream_start(HOST_STDOUT, "stdout"));
    TRY(stream_start(HOST_STDERR, "stderr"));
    discipline_init(&terminal.discipline, output_echo);
    input_start();
    return ERR_NONE;
}

int main(void)
{
    /* It stands for the right to open /dev/tty. */
    static OpenFile root;

    static const FileBackend backend = {
        .service = "terminal",
        .max_data = FILE_MAX_POLL * sizeof(FilePollEntry),
        .root = &root,
        .offer = terminal_offer,
        .commit = terminal_commit,
        .events = terminal_events,
        .close = terminal_close,
        .perform = terminal_perform,
        .connect = terminal_connect,
        .interrupts = &terminal.discipline.interrupts,
    };
    Status status = terminal_start();

    if (status != ERR_NONE) {
        file_server_fail("terminal", status);
    }
    file_server_run(&backend);
}
