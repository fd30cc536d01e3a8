/*
 * Windows: NEXT_IN, NEXT_OUT, COMMIT and SEEK (thesis 4.3.2)
 *
 * Whoever has a window at an open file's offset has its turn, and the other
 * holders wait. A NEXT that commits one window is tried before they are, so a
 * transfer that spans several windows is not interleaved with theirs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/file-server/internal.h"
#include "skerry/capability.h"

static bool region_contains(const Region *outer, const Region *inner)
{
    return outer->memory == inner->memory && inner->address >= outer->address &&
           range_fits(inner->address - outer->address, inner->size,
                      outer->size);
}

static bool region_overlaps(const Region *a, const Region *b)
{
    return a->memory == b->memory && a->address < b->address + b->size &&
           b->address < a->address + a->size;
}

/* Endpoints */

static void endpoint_unlink(Endpoint *endpoint)
{
    if (endpoint->user) {
        endpoint->user->endpoint = NULL;
        endpoint->user = NULL;
    }
}

void endpoint_drop(Endpoint *endpoint)
{
    endpoint_unlink(endpoint);
    if (endpoint->capability) {
        selector_free(endpoint->capability, 1);
        endpoint->capability = 0;
    }
}

/*
 * The kernel refuses if the capability is being revoked, and the window may
 * outlast that refusal. Revoking our copy waits until it is gone. The number of
 * the endpoint is one that a capability for a VPE cannot use.
 */
static void endpoint_hide(Endpoint *endpoint)
{
    if (SYSCALL(deactivate, .target = endpoint->capability,
                .endpoint = DTU_NO_ENDPOINT) != ERR_NONE) {
        endpoint_drop(endpoint);
    }
    endpoint_unlink(endpoint);
}

static Status endpoint_show(Endpoint *endpoint, Handle *handle,
                            Direction direction, const Offer *offer)
{
    const Region *region = offer->whole.size ? &offer->whole : &offer->piece;

    if (endpoint->user == handle && endpoint->direction == direction &&
        region_contains(&endpoint->shown, &offer->piece)) {
        return ERR_NONE;
    }
    if (handle->endpoint && handle->endpoint != endpoint) {
        endpoint_hide(handle->endpoint);
    }
    TRY(SYSCALL(activate, .target = endpoint->capability,
                .endpoint = DTU_NO_ENDPOINT, .gate = region->memory,
                .offset = region->address, .size = region->size,
                .rights = direction));
    endpoint_unlink(endpoint);
    endpoint->user = handle;
    endpoint->shown = *region;
    endpoint->direction = direction;
    handle->endpoint = endpoint;
    return ERR_NONE;
}

/* Taking back */

static void window_unclaim(Window *window)
{
    if (window->claim) {
        *window->claim = NULL;
        window->claim = NULL;
    }
}

void handle_take_back(Handle *handle, const Region *region)
{
    Window *window = &handle->window;

    if (handle->endpoint &&
        (!region || region_overlaps(&handle->endpoint->shown, region))) {
        endpoint_hide(handle->endpoint);
    }
    if (window->direction != DIRECTION_NONE &&
        (!region || region_overlaps(&window->region, region))) {
        window->is_lost = true;
        window_unclaim(window);
        resource_changed(handle->file->resource);
    }
}

void resource_take_back(Resource *resource, const Region *region)
{
    LIST_FOR_EACH (handle, &resource->handles, Handle, link) {
        handle_take_back(handle, region);
    }
}

void window_close(Handle *handle)
{
    if (handle->window.direction == DIRECTION_NONE) {
        return;
    }
    window_unclaim(&handle->window);
    handle->window = (Window){ 0 };
    if (handle->file->turn == handle) {
        handle->file->turn = NULL;
    }
    resource_changed(handle->file->resource);
}

/* Committing */

/* What was read from a window that is lost was still read. */
static Status window_advance(Handle *handle, uint64_t used)
{
    Window *window = &handle->window;

    if (used > window->region.size) {
        return ERR_OUT_OF_BOUNDS;
    }
    if (used == 0) {
        return ERR_NONE;
    }
    if (!window->is_lost) {
        TRY(file_backend->commit(handle, used));
    } else if (window->direction == DIRECTION_OUT) {
        return ERR_WINDOW_LOST;
    }
    window->region.address += used;
    window->region.size -= used;
    window->position += used;
    if (!window->is_at_offset) {
        handle->file->offset = window->position;
    }
    return ERR_NONE;
}

/* A call that waits and is tried again commits only once. */
static Status call_commit(FileCall *call, uint64_t used, bool keep)
{
    Handle *handle = call->handle;

    if (call->reply.flags & REPLY_COMMITTED) {
        return ERR_NONE;
    }
    Status status = window_advance(handle, used);
    call->is_committing = status == ERR_BUSY;
    if (call->is_committing) {
        return status;
    }
    if (status == ERR_NONE) {
        call->reply.flags |= REPLY_COMMITTED;
    }
    if (status == ERR_NONE && keep && handle->window.is_kept) {
        handle->window.is_fresh = false;
        resource_changed(handle->file->resource);
    } else {
        window_close(handle);
    }
    return status;
}

/* A handle's window is moved by one request at a time. */
static Status call_become_mover(FileCall *call)
{
    if (call->handle->mover && call->handle->mover != call) {
        return ERR_IN_USE;
    }
    call->handle->mover = call;
    return ERR_NONE;
}

Status window_commit(FileCall *call)
{
    TRY(call_become_mover(call));
    return call_commit(call, call->request->used,
                       call->request->flags & REQUEST_KEEP);
}

/* Opening */

static Status next_decode(const FileCall *call, Direction direction)
{
    const FileRequest *request = call->request;

    if (!open_file_allows(call->file, direction)) {
        return ERR_BAD_FILE;
    }
    if (request->endpoint >= FILE_MAX_ENDPOINTS ||
        !call->client->endpoints[request->endpoint].capability) {
        return ERR_BAD_ENDPOINT;
    }
    if (!(request->flags & REQUEST_AT_OFFSET)) {
        return ERR_NONE;
    }
    if (!file_backend->size) {
        return ERR_NOT_SEEKABLE;
    }
    return request->offset < 0 ? ERR_BAD_ARGUMENT : ERR_NONE;
}

static Status window_open(FileCall *call, Direction direction,
                          const Offer *offer)
{
    Handle *handle = call->handle;
    Endpoint *endpoint = &call->client->endpoints[call->request->endpoint];
    bool is_at_offset = call->request->flags & REQUEST_AT_OFFSET;

    TRY(endpoint_show(endpoint, handle, direction, offer));
    handle->window = (Window){
        .direction = direction,
        .region = offer->piece,
        .position = offer->position,
        .claim = offer->claim,
        .is_at_offset = is_at_offset,
        .is_kept =
            !offer->is_brief && (is_at_offset || call->file->holders == 1),
        .is_fresh = true,
    };
    if (offer->claim) {
        *offer->claim = handle;
    }
    if (!is_at_offset) {
        call->file->turn = handle;
    }
    call->reply.flags |= (handle->window.is_kept ? REPLY_KEEP : 0) |
                         (offer->has_more ? REPLY_MORE : 0);
    call->reply.offset = offer->piece.address - endpoint->shown.address;
    call->reply.size = offer->piece.size;
    return ERR_NONE;
}

Status window_next(FileCall *call, Direction direction)
{
    const FileRequest *request = call->request;
    Handle *handle = call->handle;
    Offer offer = { .position = request->offset };

    TRY(call_become_mover(call));
    TRY(next_decode(call, direction));
    TRY(call_commit(call,
                    request->flags & REQUEST_PARTIAL
                        ? request->used
                        : handle->window.region.size,
                    false));
    if (!(request->flags & REQUEST_AT_OFFSET)) {
        if (call->file->turn) {
            return ERR_WOULD_BLOCK;
        }
        offer.position = call->file->offset;
    }
    TRY(file_backend->offer(handle, direction, request->size, &offer));
    call->reply.position = offer.position;
    return offer.piece.size ? window_open(call, direction, &offer) : ERR_NONE;
}

/* Seeking */

static Status seek_origin(const OpenFile *file, FileWhence whence,
                          uint64_t *origin)
{
    switch (whence) {
    case FROM_START:
        *origin = 0;
        return ERR_NONE;
    case FROM_CURRENT:
        *origin = file->offset;
        return ERR_NONE;
    case FROM_END:
        return file_backend->size(file, origin);
    }
    return ERR_BAD_ARGUMENT;
}

Status window_seek(FileCall *call)
{
    OpenFile *file = call->file;
    uint64_t origin;
    int64_t position;

    if (!file_backend->size) {
        return ERR_NOT_SEEKABLE;
    }
    TRY(call_become_mover(call));
    window_close(call->handle);
    if (file->turn) {
        return ERR_WOULD_BLOCK;
    }
    TRY(seek_origin(file, call->request->argument, &origin));
    if (__builtin_add_overflow(origin, call->request->offset, &position) ||
        position < 0) {
        return ERR_BAD_ARGUMENT;
    }
    file->offset = position;
    call->reply.position = position;
    return ERR_NONE;
}
