/*
 * Windows: NEXT_IN, NEXT_OUT, COMMIT and SEEK (thesis 4.3.2)
 *
 * A window that nobody else needs lies on the file itself, and the client may
 * keep it. All others are the business of shared.c.
 *
 * An append that names no size gets a private buffer even so. Such a client,
 * like an accelerator, keeps no copy from which to write a lost window again.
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
                .endpoint = DTU_NO_ENDPOINT, .gate = region->memory->selector,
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

void handle_hide(Handle *handle)
{
    if (handle->endpoint) {
        endpoint_hide(handle->endpoint);
    }
}

void window_claim(Handle *handle, Handle **claim)
{
    handle->window.claim = claim;
    if (claim) {
        *claim = handle;
    }
}

void window_unclaim(Window *window)
{
    if (window->claim) {
        *window->claim = NULL;
        window->claim = NULL;
    }
}

void handle_take_back(Handle *handle, const Region *region)
{
    Window *window = &handle->window;

    if (window->is_private && window->direction == DIRECTION_OUT) {
        return;
    }
    if (handle->endpoint &&
        (!region || region_overlaps(&handle->endpoint->shown, region))) {
        endpoint_hide(handle->endpoint);
    }
    if (window->direction != DIRECTION_NONE &&
        (!region || region_overlaps(&window->region, region))) {
        window->is_lost = true;
        handle->has_lost |= window->direction == DIRECTION_OUT;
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
    buffer_trim(handle);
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

    if (!window->is_lost) {
        TRY(file_backend->commit(handle, used));
    } else if (window->direction == DIRECTION_OUT) {
        return ERR_WINDOW_LOST;
    }
    window->region = region_after(window->region, used);
    window->position += used;
    if (!window->is_at_offset) {
        handle->file->offset = window->position;
    }
    return ERR_NONE;
}

static Status window_use(FileCall *call, uint64_t used)
{
    Handle *handle = call->handle;
    const Window *window = &handle->window;

    if (used > window->region.size) {
        return ERR_OUT_OF_BOUNDS;
    }
    if (used == 0) {
        return ERR_NONE;
    }
    if (window->is_set_aside) {
        handle->portion = region_after(handle->portion, used);
        return ERR_NONE;
    }
    return window->is_private && window->direction == DIRECTION_OUT
               ? shared_deliver(call, used)
               : window_advance(handle, used);
}

/* A call that waits and is tried again commits only once. */
static Status call_commit(FileCall *call, uint64_t used, bool keep)
{
    Handle *handle = call->handle;

    if (call->reply.flags & REPLY_COMMITTED) {
        return ERR_NONE;
    }
    Status status = window_use(call, used);
    call->is_committing = status == ERR_BUSY;
    if (status == ERR_BUSY || status == ERR_WOULD_BLOCK) {
        return status;
    }
    if (status == ERR_NONE) {
        call->reply.flags |= REPLY_COMMITTED;
    }
    if (status == ERR_NONE && keep && handle->window.is_kept) {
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
    if (files_are_streams()) {
        return ERR_NOT_SEEKABLE;
    }
    return request->offset < 0 ? ERR_BAD_ARGUMENT : ERR_NONE;
}

static Status window_open(FileCall *call, const Offer *offer, Window *window)
{
    Handle *handle = call->handle;
    Endpoint *endpoint = &call->client->endpoints[call->request->endpoint];

    TRY(endpoint_show(endpoint, handle, window->direction, offer));
    window->region = offer->piece;
    window->position = offer->position;
    window->has_more = offer->has_more;
    window->is_kept &= !offer->is_brief;
    handle->window = *window;
    window_claim(handle, offer->claim);
    if (window->direction == DIRECTION_IN && !window->is_at_offset &&
        !window->is_set_aside) {
        call->file->turn = handle;
    }
    call->reply.flags |=
        (window->is_kept ? REPLY_KEEP : 0) | (offer->has_more ? REPLY_MORE : 0);
    call->reply.offset = offer->piece.address - endpoint->shown.address;
    call->reply.size = offer->piece.size;
    return ERR_NONE;
}

static Status offer_output(FileCall *call, Offer *offer, Window *window)
{
    if (window->is_kept && !call->handle->has_lost) {
        TRY(file_backend->offer(call->handle, DIRECTION_OUT,
                                call->request->size, offer));
        if (!offer->is_brief) {
            return ERR_NONE;
        }
    }
    return shared_offer_output(call, offer, window);
}

static Status offer_input(FileCall *call, Offer *offer, Window *window)
{
    if (window->is_at_offset) {
        return file_backend->offer(call->handle, DIRECTION_IN,
                                   call->request->size, offer);
    }
    return shared_offer_input(call, offer, window);
}

Status window_next(FileCall *call, Direction direction)
{
    const FileRequest *request = call->request;
    Handle *handle = call->handle;
    bool is_at_offset = request->flags & REQUEST_AT_OFFSET;
    Window window = { .direction = direction,
                      .is_at_offset = is_at_offset,
                      .is_kept = is_at_offset || call->file->holders == 1 };

    TRY(call_become_mover(call));
    TRY(next_decode(call, direction));
    TRY(call_commit(call,
                    request->flags & REQUEST_PARTIAL
                        ? request->used
                        : handle->window.region.size,
                    false));

    Offer offer = { .position = is_at_offset ? (uint64_t)request->offset
                                             : call->file->offset };

    TRY(direction == DIRECTION_IN ? offer_input(call, &offer, &window)
                                  : offer_output(call, &offer, &window));
    call->reply.position = offer.position;
    call->reply.flags |= offer.is_paced ? REPLY_PACED : 0;
    return offer.piece.size ? window_open(call, &offer, &window) : ERR_NONE;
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

    if (files_are_streams()) {
        return ERR_NOT_SEEKABLE;
    }
    TRY(call_become_mover(call));
    window_close(call->handle);
    call->handle->portion = (Region){ 0 };
    if (file->turn) {
        handle_set_aside(file->turn);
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
