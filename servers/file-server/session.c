/*
 * Sessions and their handles: opening, cloning and closing (thesis 4.4.1)
 *
 * An exchange of no capabilities returns once the server has heard of all
 * sessions that have ended. The library and wait4 use it, so that no dead
 * process seems to hold a lock or a named pipe.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/protocol.h"
#include "servers/file-server/internal.h"
#include "skerry/capability.h"

#define FIRST_HANDLE_CAPACITY 8
#define CLONE_FLAGS \
    (CLONE_READ_ONLY | CLONE_NO_ROOT | CLONE_CONFINED | CLONE_NO_NAMES)

const FileBackend *file_backend;

static OpenFile *open_file_hold(OpenFile *file)
{
    file->holders++;
    return file;
}

static void open_file_release(OpenFile *file)
{
    if (--file->holders == 0) {
        locks_release_whole(file);
        file_backend->close(file);
    }
}

/* Handles */

static Status handles_grow(FileClient *client)
{
    uint32_t old = client->handle_capacity;
    uint32_t capacity = old ? 2 * old : FIRST_HANDLE_CAPACITY;

    if (capacity > FILE_MAX_HANDLES) {
        return ERR_TOO_MANY_FILES;
    }
    Handle **handles = realloc(client->handles, capacity * sizeof(Handle *));
    if (!handles) {
        return ERR_NO_MEMORY;
    }
    memset(handles + old, 0, (capacity - old) * sizeof(Handle *));
    client->handles = handles;
    client->handle_capacity = capacity;
    return ERR_NONE;
}

Status handle_make_room(FileClient *client)
{
    if (!records_may_take(client->payer, &handle_records, 1)) {
        return ERR_TOO_MANY_FILES;
    }
    while (handle_find(client, client->lowest_free)) {
        client->lowest_free++;
    }
    return client->lowest_free < client->handle_capacity ? ERR_NONE
                                                         : handles_grow(client);
}

static Status handle_add(FileClient *client, OpenFile *file, uint32_t *number)
{
    TRY(handle_make_room(client));

    Handle *handle = calloc(1, sizeof(*handle));
    if (!handle) {
        return ERR_NO_MEMORY;
    }
    record_charge(client->payer, &handle_records);
    handle->client = client;
    handle->file = file;
    if (file_backend->interrupts) {
        handle->interrupts = *file_backend->interrupts;
    }
    list_append(&file->resource->handles, &handle->link);
    *number = client->lowest_free;
    handle->number = *number;
    client->handles[*number] = handle;
    return ERR_NONE;
}

Status handle_create(FileClient *client, OpenFile *file, uint32_t *number)
{
    Status status = handle_add(client, open_file_hold(file), number);

    if (status != ERR_NONE) {
        open_file_release(file);
    }
    return status;
}

static bool handle_has_sibling(const Handle *handle)
{
    LIST_FOR_EACH (other, &handle->file->resource->handles, Handle, link) {
        if (other != handle && other->client == handle->client) {
            return true;
        }
    }
    return false;
}

void handle_close(FileClient *client, uint32_t number, bool keeps_locks)
{
    Handle *handle = client->handles[number];
    OpenFile *file = handle->file;

    if (!keeps_locks || !handle_has_sibling(handle)) {
        locks_release_ranges(handle);
    }
    if (client->awaiter == handle) {
        client->awaiter = NULL;
    }
    calls_refuse(client, handle);
    handle_hide(handle);
    window_close(handle);
    buffer_release(handle);
    link_remove(&handle->link);
    handle_notify(handle);
    free(handle);
    record_refund(client->payer, &handle_records);
    client->handles[number] = NULL;
    client->lowest_free = min_u64(client->lowest_free, number);

    open_file_release(file);
}

/* Sessions */

static void client_release(FileClient *client)
{
    calls_forget(client);
    for (unsigned i = 0; i < FILE_MAX_ENDPOINTS; i++) {
        endpoint_drop(&client->endpoints[i]);
    }
    for (uint32_t number = 0; number < client->handle_capacity; number++) {
        if (client->handles[number]) {
            handle_close(client, number, false);
        }
    }
    free(client->handles);
    buffer_release_page(client);
    if (client->root) {
        open_file_release(client->root);
    }
}

static Status on_open(Client *session, Exchange *exchange)
{
    FileClient *client = session->state;
    Status status = ERR_NONE;

    client->payer = session->payer;
    client->root = open_file_hold(file_backend->root);
    if (file_backend->connect) {
        status = file_backend->connect(client);
    }
    if (status != ERR_NONE) {
        client_release(client);
    }
    return status;
}

static void on_close(Client *session)
{
    client_release(session->state);
    file_server_resume();
}

static void on_message(Client *session, const Message *message)
{
    call_receive(session->state, message);
}

/*
 * The capability may be of any type, or name an endpoint that the session has
 * already. Either harms only the client: the kernel checks each use.
 */
static Status on_delegate(Client *session, Exchange *exchange)
{
    FileClient *client = session->state;
    const FileDelegation *delegation = exchange->data;

    if (exchange->count != 1 || exchange->size != sizeof(*delegation)) {
        return ERR_MALFORMED;
    }
    if (delegation->endpoint >= FILE_MAX_ENDPOINTS) {
        return ERR_BAD_ENDPOINT;
    }
    TRY(selector_allocate(1, &exchange->first));

    Endpoint *endpoint = &client->endpoints[delegation->endpoint];
    endpoint_drop(endpoint);
    endpoint->capability = exchange->first;
    return ERR_NONE;
}

/* Cloning */

/* The lowest handle that the request chooses, from `number` on */
static uint32_t clone_next_handle(const FileClone *request, uint32_t number)
{
    while (number < FILE_MAX_HANDLES) {
        uint64_t rest = request->handles[number / 64] >> number % 64;

        if (rest != 0) {
            return number + __builtin_ctzll(rest);
        }
        number = align_up(number + 1, 64);
    }
    return FILE_MAX_HANDLES;
}

static Status clone_decode_root(const FileClient *source,
                                const FileClone *request, OpenFile **root)
{
    if (request->flags & CLONE_NO_ROOT) {
        *root = NULL;
        return ERR_NONE;
    }
    if (request->root == FILE_ROOT) {
        *root = source->root;
        return ERR_NONE;
    }
    Handle *handle = handle_find(source, request->root);
    if (!handle) {
        return ERR_BAD_FILE;
    }
    if (!file_backend->check_root) {
        return ERR_NOT_DIRECTORY;
    }
    *root = handle->file;
    return file_backend->check_root(source, *root);
}

static Status clone_decode(const FileClient *source, const Exchange *exchange,
                           OpenFile **root)
{
    const FileClone *request = exchange->data;

    if (exchange->size != sizeof(*request) || (request->flags & ~CLONE_FLAGS)) {
        return ERR_MALFORMED;
    }
    for (uint32_t number = clone_next_handle(request, 0);
         number < FILE_MAX_HANDLES;
         number = clone_next_handle(request, number + 1)) {
        if (!handle_find(source, number)) {
            return ERR_BAD_FILE;
        }
    }
    return clone_decode_root(source, request, root);
}

static Status clone_handles(FileClient *clone, const FileClient *source,
                            const FileClone *request)
{
    for (uint32_t number = clone_next_handle(request, 0);
         number < FILE_MAX_HANDLES;
         number = clone_next_handle(request, number + 1)) {
        Handle *handle = source->handles[number];
        uint32_t copy;

        TRY(handle_create(clone, handle->file, &copy));

        /* The holder has settled, or else forfeits what it did not commit. */
        if (handle->window.is_kept) {
            window_close(handle);
        }
    }
    return ERR_NONE;
}

static Status obtain_clone(const FileClient *source, Exchange *exchange)
{
    const FileClone *request = exchange->data;
    OpenFile *root;
    Client *new_session;

    TRY(clone_decode(source, exchange, &root));
    TRY(server_clone(exchange, &new_session));

    FileClient *clone = new_session->state;
    clone->payer = new_session->payer;
    clone->root = root ? open_file_hold(root) : NULL;
    clone->is_read_only = source->is_read_only || !root ||
                          (request->flags & (CLONE_READ_ONLY | CLONE_NO_NAMES));
    clone->is_confined =
        source->is_confined || (request->flags & CLONE_CONFINED);
    clone->has_no_names =
        source->has_no_names || (request->flags & CLONE_NO_NAMES);

    Status status = clone_handles(clone, source, request);
    if (status != ERR_NONE) {
        client_release(clone);
    }
    return status;
}

static Status obtain_lease(const FileClient *client, Exchange *exchange)
{
    FileLease *terms = (FileLease *)exchange->answer;

    *terms = *(const FileLease *)exchange->data;

    const Handle *handle = handle_find(client, terms->handle);
    if (!handle) {
        return ERR_BAD_FILE;
    }
    if (!file_backend->lease) {
        return ERR_NOT_SUPPORTED;
    }
    TRY(file_backend->lease(handle->file, terms, &exchange->first));
    exchange->answer_size = sizeof(*terms);
    return ERR_NONE;
}

static Status on_obtain(Client *session, Exchange *exchange)
{
    if (exchange->count == 0 && exchange->size == 0) {
        return ERR_NONE;
    }
    Status status = exchange->count == 1 && exchange->size == sizeof(FileLease)
                        ? obtain_lease(session->state, exchange)
                        : obtain_clone(session->state, exchange);

    file_server_resume();
    return status;
}

static Status on_start(void)
{
    stocks_start();
    return buffers_start();
}

void file_server_fail(const char *what, Status status)
{
    fprintf(stderr, "%s: %s\n", what, status_text(status));
    exit(EXIT_FAILURE);
}

#define DECLARE_OPERATION(NAME, name, number, reads, text) \
    PROTOCOL_OPERATION(number, NAME, FileRequest, FileReply)

PROTOCOL(file)
{
    PROTOCOL_NUMBER_IN(FileRequest, operation);
    PROTOCOL_STATUS_IN(FileReply, status);
    FILE_OPERATIONS(DECLARE_OPERATION)
}

void file_server_run(const FileBackend *backend)
{
    const Server server = {
        .service = backend->service,
        .max_clients = MAX_CLIENTS - SPARE_CLIENTS,
        .spare_clients = SPARE_CLIENTS,
        .credits = FILE_CREDITS,
        .message_size = sizeof(FileRequest) + backend->max_data,
        .state_size = sizeof(FileClient),
        .start = on_start,
        .admit = payer_admit,
        .dismiss = payer_dismiss,
        .open = on_open,
        .obtain = on_obtain,
        .delegate = on_delegate,
        .close = on_close,
        .message = on_message,
    };

    file_backend = backend;
    open_file_hold(backend->root);
    file_server_fail(backend->service, server_run(&server));
}
