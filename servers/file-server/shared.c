/*
 * Windows on what several clients share, none of whom may hold up another
 *
 * A client can be preempted anywhere in a transfer, and for any time. So,
 * unlike in thesis 4.5.2, nobody waits for another's commit:
 *
 * - A writer fills a private buffer, and its bytes get their place only at the
 *   commit, when the server copies them.
 * - A reader's window is at the file's offset until somebody else needs that.
 *   The server then sets aside all that the reader has asked for, as its
 *   portion. A stream uses its memory again, so that window is a private copy.
 *
 * Neither has anything to repeat, so both get on whenever they run.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/file-server/internal.h"

static uint64_t buffer_size_for(uint64_t wanted)
{
    if (wanted == 0) {
        return PIPE_CAPACITY;
    }
    return files_are_streams() ? min_u64(wanted, PIPE_CAPACITY) : wanted;
}

/* Reading */

/* What follows the end of a ring belongs to the same read. */
static void gather_from_stream(Handle *handle)
{
    const Window *window = &handle->window;
    Region *portion = &handle->portion;
    Offer offer = { .has_more = window->has_more };

    while (offer.has_more && portion->size < window->wanted) {
        uint64_t size = window->wanted - portion->size;

        if (file_backend->offer(handle, DIRECTION_IN, size, &offer) !=
            ERR_NONE) {
            return;
        }
        size = min_u64(size, offer.piece.size);
        if (region_copy(region_after(*portion, portion->size), offer.piece,
                        size) != ERR_NONE ||
            file_backend->commit(handle, size) != ERR_NONE) {
            return;
        }
        portion->size += size;
    }
}

/* The window is lost if the stream has dropped those bytes. */
static void take_from_stream(Handle *handle)
{
    Window *window = &handle->window;

    if (!window->is_lost &&
        file_backend->commit(handle, window->region.size) == ERR_NONE) {
        window->is_set_aside = true;
        handle->portion = window->region;
        gather_from_stream(handle);
    }
}

static void take_from_file(Handle *handle)
{
    Window *window = &handle->window;
    uint64_t size = window->region.size;
    uint64_t end;

    if (file_backend->size(handle->file, &end) == ERR_NONE &&
        end > window->position) {
        size = max_u64(size, min_u64(window->wanted, end - window->position));
    }
    window->is_set_aside = true;
    handle->portion = (Region){ NULL, window->position, size };
    handle->file->offset = window->position + size;
}

void handle_set_aside(Handle *handle)
{
    if (files_are_streams()) {
        take_from_stream(handle);
    } else {
        take_from_file(handle);
    }
    window_unclaim(&handle->window);
    handle->file->turn = NULL;
    resource_changed(handle->file->resource);
}

/* A file that was truncated may have nothing left of it. */
static Status offer_portion(Handle *handle, Offer *offer)
{
    Region *portion = &handle->portion;

    if (files_are_streams()) {
        offer->piece = *portion;
        return ERR_NONE;
    }
    offer->position = portion->address;
    TRY(file_backend->offer(handle, DIRECTION_IN, portion->size, offer));
    offer->piece.size = min_u64(offer->piece.size, portion->size);
    offer->has_more = offer->piece.size < portion->size;
    if (offer->piece.size == 0) {
        *portion = (Region){ 0 };
    }
    return ERR_NONE;
}

static Status offer_copy(Handle *handle, Offer *offer, Window *window)
{
    uint64_t wanted = buffer_size_for(window->wanted);
    Region buffer;

    TRY(buffer_find(
        handle, offer->has_more ? wanted : min_u64(wanted, offer->piece.size),
        &buffer));
    window->is_private = true;
    window->wanted = min_u64(wanted, buffer.size);

    uint64_t size = min_u64(offer->piece.size, window->wanted);

    TRY(region_copy(buffer, offer->piece, size));
    offer->piece = (Region){ buffer.memory, buffer.address, size };
    offer->whole = buffer;
    offer->has_more &= size < window->wanted;
    return ERR_NONE;
}

Status shared_offer_input(FileCall *call, Offer *offer, Window *window)
{
    Handle *handle = call->handle;
    OpenFile *file = call->file;

    if (handle->portion.size > 0) {
        window->is_kept = false;
        window->is_set_aside = true;
        return offer_portion(handle, offer);
    }
    TRY(call_join_line(call, DIRECTION_IN));
    if (file->turn) {
        handle_set_aside(file->turn);
        offer->position = file->offset;
    }
    window->wanted = call->request->size;
    TRY(file_backend->offer(handle, DIRECTION_IN, window->wanted, offer));
    if (offer->piece.size == 0 || (window->is_kept && !offer->is_brief)) {
        return ERR_NONE;
    }
    if (files_are_streams()) {
        return offer_copy(handle, offer, window);
    }
    if (window->wanted && window->wanted < offer->piece.size) {
        offer->whole = offer->whole.size ? offer->whole : offer->piece;
        offer->piece.size = window->wanted;
        offer->has_more = true;
    }
    return ERR_NONE;
}

/* Writing */

/*
 * One who will not wait gets no more than a stream takes at once, or not at
 * all. With REQUEST_TRY it is ready for a commit that takes only a part.
 */
Status shared_offer_output(FileCall *call, Offer *offer, Window *window)
{
    const unsigned ready = EVENT_WRITABLE | EVENT_BROKEN;
    Handle *handle = call->handle;
    uint64_t wanted = buffer_size_for(call->request->size);
    Region buffer;

    if (files_are_streams() && !call_may_wait(call)) {
        if (!(file_backend->events(handle, ready) & ready)) {
            return ERR_WOULD_BLOCK;
        }
        if (!(call->request->flags & REQUEST_TRY)) {
            wanted = min_u64(wanted, PIPE_ATOMIC_SIZE);
        }
    }
    TRY(buffer_find(handle, wanted, &buffer));
    *offer = (Offer){ .position = offer->position,
                      .piece = buffer,
                      .whole = buffer,
                      .is_brief = true };
    offer->piece.size = min_u64(buffer.size, max_u64(wanted, PIPE_ATOMIC_SIZE));
    window->is_private = true;
    handle->has_lost = false;
    return ERR_NONE;
}

static Status piece_copy(Handle *handle, uint64_t wanted)
{
    Window *window = &handle->window;
    Offer offer = { .position = window->is_at_offset ? window->position
                                                     : handle->file->offset };

    TRY(file_backend->offer(handle, DIRECTION_OUT, wanted, &offer));

    uint64_t size = min_u64(offer.piece.size, wanted);

    TRY(region_copy(offer.piece,
                    region_after(window->region, window->delivered), size));
    window_claim(handle, offer.claim);
    window->position = offer.position;
    window->in_flight = size;
    return ERR_NONE;
}

static Status piece_commit(Handle *handle)
{
    Window *window = &handle->window;

    TRY(file_backend->commit(handle, window->in_flight));
    window_unclaim(window);
    window->delivered += window->in_flight;
    window->position += window->in_flight;
    window->in_flight = 0;
    if (!window->is_at_offset) {
        handle->file->offset = window->position;
    }
    resource_changed(handle->file->resource);
    return ERR_NONE;
}

Status shared_deliver(FileCall *call, uint64_t used)
{
    Handle *handle = call->handle;
    OpenFile *file = call->file;
    const Window *window = &handle->window;

    call->reply.size = window->delivered;
    TRY(call_join_line(call, DIRECTION_OUT));
    if (file->turn && !files_are_streams() && !window->is_at_offset) {
        handle_set_aside(file->turn);
    }
    while (window->delivered < used) {
        if (window->in_flight == 0) {
            TRY(piece_copy(handle, used - window->delivered));
        }
        TRY(piece_commit(handle));
        call->reply.size = window->delivered;
    }
    call_leave_line(call);
    call->reply.flags |= REPLY_COPIED;
    call->reply.position = window->position;
    call->reply.size = 0;
    return ERR_NONE;
}
