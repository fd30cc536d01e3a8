/*
 * Requests: decoding, waiting, cancelling and answering
 *
 * A request that waits keeps its slot in the receive buffer, and with it the
 * client's credit. So a session never has more than FILE_CREDITS of them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <assert.h>
#include <string.h>

#include "servers/file-server/internal.h"

/* Requests whose resource has changed, and POLLs that wait for a watcher */
static List runnable;
static List polls;

/* One serves all: a request that waits has no result yet. */
static struct {
    FileReply header;
    _Alignas(8) char data[FILE_MAX_DATA];
} outgoing;

void *call_result(FileCall *call, size_t size)
{
    assert(size <= FILE_MAX_DATA);
    call->result_size = size;
    return outgoing.data;
}

Status call_argument(const FileCall *call, void *argument, size_t size)
{
    if (call->data_size != size) {
        return ERR_MALFORMED;
    }
    memcpy(argument, call->data, size);
    return ERR_NONE;
}

/* Only the first in a line waits for the resource, so a crowd costs nothing. */
static bool call_is_behind(const FileCall *call)
{
    return call->in_line.previous != NULL;
}

Status call_join_line(FileCall *call, Direction direction)
{
    Lines *lines = call->file->common_lines ?: &call->file->own_lines;

    if (!link_is_listed(&call->in_line)) {
        list_append(direction == DIRECTION_IN ? &lines->readers
                                              : &lines->writers,
                    &call->in_line);
    }
    return call_is_behind(call) ? ERR_WOULD_BLOCK : ERR_NONE;
}

void call_leave_line(FileCall *call)
{
    FileCall *next = LIST_ELEMENT(call->in_line.next, FileCall, in_line);

    if (next && !call_is_behind(call)) {
        list_append(&runnable, &next->link);
    }
    link_remove(&call->in_line);
}

Status call_take_turn(FileCall *call, Direction direction)
{
    const Handle *handle = call->handle;
    OpenFile *file = call->file;

    if (!handle || !open_file_allows(file, direction)) {
        return ERR_BAD_FILE;
    }
    if (handle->mover || handle->window.direction != DIRECTION_NONE ||
        (direction == DIRECTION_IN && handle->portion.size > 0)) {
        return ERR_IN_USE;
    }
    if (direction == DIRECTION_OUT) {
        return call_join_line(call, DIRECTION_OUT);
    }
    TRY(call_join_line(call, DIRECTION_IN));
    if (file->turn) {
        handle_set_aside(file->turn);
    }
    return ERR_NONE;
}

static void call_forget(FileCall *call)
{
    if (link_is_listed(&call->in_line)) {
        call_leave_line(call);
    }
    link_remove(&call->link);
    if (call->handle && call->handle->mover == call) {
        call->handle->mover = NULL;
    }
    call->client = NULL;
}

static void call_answer(FileCall *call, Status status)
{
    size_t result_size = status == ERR_NONE ? call->result_size : 0;

    outgoing.header = call->reply;
    outgoing.header.status = status;
    server_reply(&call->message, &outgoing, sizeof(FileReply) + result_size);
    call_forget(call);
}

Status call_answer_now(FileCall *call)
{
    outgoing.header = call->reply;
    call_forget(call);
    return server_reply_now(&call->message, &outgoing,
                            sizeof(FileReply) + call->result_size);
}

void calls_refuse(FileClient *client, const Handle *handle)
{
    for (FileCall *call = client->calls; call < client->calls + FILE_CREDITS;
         call++) {
        if (call->client && call->handle == handle) {
            call_answer(call, ERR_BAD_FILE);
        }
    }
}

void calls_forget(FileClient *client)
{
    for (FileCall *call = client->calls; call < client->calls + FILE_CREDITS;
         call++) {
        if (call->client) {
            call_forget(call);
        }
    }
}

/* The operations that are the same in every server */

static Status perform_close(FileCall *call)
{
    call->handle = NULL;
    handle_close(call->client, call->request->handle,
                 call->request->flags & REQUEST_KEEP);
    return ERR_NONE;
}

static Status perform_flags(FileCall *call)
{
    OpenFile *file = call->file;
    unsigned changed = call->request->other & OPEN_STATUS_MASK;

    file->flags =
        (file->flags & ~changed) | (call->request->argument & changed);
    call->reply.value = file->flags;
    return ERR_NONE;
}

static void handle_watch(Handle *handle)
{
    if (!link_is_listed(&handle->watching)) {
        list_append(&handle->file->resource->watchers, &handle->watching);
    }
}

/* A handle that has none watches its resource until that changes. */
static unsigned handle_events(Handle *handle, unsigned wanted)
{
    unsigned events = file_backend->events(handle, wanted);

    if (handle->portion.size > 0) {
        events |= EVENT_READABLE;
    }
    if (file_backend->interrupts &&
        *file_backend->interrupts != handle->interrupts) {
        events |= EVENT_INTERRUPT;
    }
    if (handle->unlocks != handle->file->resource->unlocks) {
        events |= EVENT_UNLOCKED;
    }
    if (handle->client->has_changed) {
        events |= EVENT_CHANGED;
    }
    events &= wanted | EVENT_BROKEN | EVENT_HANGUP;
    if (!events) {
        handle_watch(handle);
    }
    return events;
}

static void handle_join_round(Handle *handle, uint32_t round, unsigned wanted)
{
    handle->watched = wanted | (handle->round == round ? handle->watched : 0);
    handle->round = round;
}

static bool round_has_event(const FileClient *client, uint32_t round)
{
    for (uint32_t number = 0; number < client->handle_capacity; number++) {
        Handle *handle = client->handles[number];

        if (handle && handle->round == round &&
            handle_events(handle, handle->watched)) {
            return true;
        }
    }
    return false;
}

static bool call_polls_round(const FileCall *call)
{
    return (call->request->flags & REQUEST_WHOLE_ROUND) &&
           call->request->argument != 0;
}

static Status perform_poll(FileCall *call)
{
    const FilePollEntry *entries = (const FilePollEntry *)call->data;
    size_t count = call->data_size / sizeof(*entries);
    uint32_t round = call->request->argument;
    unsigned any = 0;

    if (call->data_size % sizeof(*entries) != 0 || count > FILE_MAX_POLL) {
        return ERR_MALFORMED;
    }
    FilePollEntry *results = call_result(call, call->data_size);
    for (size_t i = 0; i < count; i++) {
        Handle *handle = handle_find(call->client, entries[i].handle);

        if (!handle) {
            return ERR_BAD_FILE;
        }
        if (round != 0) {
            handle_join_round(handle, round, entries[i].events);
        }
        results[i].handle = entries[i].handle;
        results[i].events = handle_events(handle, entries[i].events);
        any |= results[i].events;
    }
    return any || (call_polls_round(call) &&
                   round_has_event(call->client, round))
               ? ERR_NONE
               : ERR_WOULD_BLOCK;
}

static Status perform_cancel(FileCall *cancel)
{
    FileCall *calls = cancel->client->calls;

    for (FileCall *call = calls; call < calls + FILE_CREDITS; call++) {
        if (call->client && call != cancel && !call->is_committing &&
            call->request->tag == cancel->request->argument) {
            call_answer(call, ERR_CANCELLED);
        }
    }
    return ERR_NONE;
}

static Status call_perform(FileCall *call)
{
    switch (call->request->operation) {
    case FILE_NEXT_IN:
        return window_next(call, DIRECTION_IN);
    case FILE_NEXT_OUT:
        return window_next(call, DIRECTION_OUT);
    case FILE_COMMIT:
        return window_commit(call);
    case FILE_SEEK:
        return window_seek(call);
    case FILE_CLOSE:
        return perform_close(call);
    case FILE_FLAGS:
        return perform_flags(call);
    case FILE_POLL:
        return perform_poll(call);
    case FILE_CANCEL:
        return perform_cancel(call);
    case FILE_LOCK:
        return call->client->has_no_names ? ERR_DENIED : lock_perform(call);
    default:
        return file_backend->perform(call);
    }
}

/* Waiting */

/* As in POSIX, OPEN_NONBLOCK means nothing to a file that can seek. */
static bool call_is_nonblocking(const FileCall *call)
{
    return call->handle && files_are_streams() &&
           (call->file->flags & OPEN_NONBLOCK);
}

bool call_may_wait(const FileCall *call)
{
    return !(call->request->flags & (REQUEST_NO_WAIT | REQUEST_TRY)) &&
           call->request->operation != FILE_LOCK && !call_is_nonblocking(call);
}

static void call_refuse(FileCall *call)
{
    FileOperation operation = call->request->operation;

    if (!(call->request->flags & REQUEST_TRY) ||
        (operation != FILE_LOCK && call_is_nonblocking(call))) {
        call_answer(call, ERR_WOULD_BLOCK);
        return;
    }
    if (call->handle && operation != FILE_LOCK) {
        call->handle->lacked |=
            operation == FILE_NEXT_IN || operation == FILE_READ
                ? EVENT_READABLE
                : EVENT_WRITABLE;
        handle_watch(call->handle);
    }
    call_answer(call, ERR_BUSY);
}

static void call_try(FileCall *call)
{
    Status status = call_perform(call);

    if (!call->client) {
        return; /* see call_answer_now */
    }
    if (status == ERR_WOULD_BLOCK && !call_may_wait(call)) {
        call_refuse(call);
    } else if (status != ERR_BUSY && status != ERR_WOULD_BLOCK) {
        call_answer(call, status);
    } else if (!call_is_behind(call)) {
        list_append(call->handle ? &call->file->resource->waiters : &polls,
                    &call->link);
    }
}

void handle_notify(Handle *handle)
{
    FileClient *client = handle->client;

    link_remove(&handle->watching);
    if (handle->lacked) {
        handle->lacked = 0;
        client->changed.handles[handle->number / 64] |= UINT64_C(1)
                                                        << handle->number % 64;
        client->has_changed = true;
    }
    for (FileCall *call = client->calls; call < client->calls + FILE_CREDITS;
         call++) {
        if (call->link.list == &polls) {
            link_remove(&call->link);
            list_append(&runnable, &call->link);
        }
    }
}

void resource_changed(Resource *resource)
{
    while (!list_is_empty(&resource->waiters)) {
        list_append(&runnable, list_take_first(&resource->waiters));
    }
    while (!list_is_empty(&resource->watchers)) {
        handle_notify(LIST_FIRST_OF(&resource->watchers, Handle, watching));
    }
}

void file_server_resume(void)
{
    while (!list_is_empty(&runnable)) {
        FileCall *call = LIST_FIRST_OF(&runnable, FileCall, link);

        link_remove(&call->link);
        call->has_waited = true;
        call_try(call);
    }
}

/* Decoding */

static Status call_decode_subject(FileCall *call)
{
    const FileRequest *request = call->request;
    FileOperation operation = request->operation;

    if (operation == FILE_POLL || operation == FILE_CANCEL) {
        return ERR_NONE;
    }
    if (request->handle == FILE_ROOT && operation > FILE_CANCEL) {
        call->file = call->client->root;
        return call->file ? ERR_NONE : ERR_DENIED;
    }
    call->handle = handle_find(call->client, request->handle);
    if (!call->handle) {
        return ERR_BAD_FILE;
    }
    call->file = call->handle->file;
    return ERR_NONE;
}

static Status call_decode(FileCall *call)
{
    if (call->message.size < sizeof(FileRequest)) {
        return ERR_MALFORMED;
    }
    call->request = call->message.data;
    call->data = (const char *)(call->request + 1);
    call->data_size = call->message.size - sizeof(FileRequest);
    if (call->request->operation == 0 ||
        call->request->operation >= FILE_OPERATION_LIMIT) {
        return ERR_UNKNOWN_CALL;
    }
    return call_decode_subject(call);
}

/* Clearing all of it takes longer. An unused call is in no list already. */
static void call_begin(FileCall *call, FileClient *client,
                       const Message *message)
{
    call->client = client;
    call->message = *message;
    call->handle = NULL;
    call->file = NULL;
    call->reply = (FileReply){ 0 };
    call->result_size = 0;
    call->is_committing = false;
    call->has_waited = false;
}

void call_receive(FileClient *client, const Message *message)
{
    FileCall *call = client->calls;

    while (call < client->calls + FILE_CREDITS && call->client) {
        call++;
    }
    if (call == client->calls + FILE_CREDITS) {
        FileReply refusal = { .status = ERR_NO_CREDITS };

        server_reply(message, &refusal, sizeof(refusal));
        return;
    }
    call_begin(call, client, message);

    Status status = call_decode(call);
    if (status != ERR_NONE) {
        call_answer(call, status);
        return;
    }
    call_try(call);
    file_server_resume();
}
