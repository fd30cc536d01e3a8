/*
 * The pager (thesis 5.9.4): its sessions, and the requests of abi/pager.h
 *
 * A session has a Space. Its Regions say what is mapped where, and its Table
 * which Frame holds each private page. An Account is charged with all of that.
 *
 * It never touches a client's memory, and waits only for the kernel and for the
 * file servers that it was granted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/protocol.h"
#include "servers/pager/clone.h"
#include "servers/pager/fault.h"
#include "skerry/capability.h"
#include "skerry/server.h"
#include "skerry/syscall.h"

#define MAX_CLIENTS 500

typedef struct PagerClient {
    Space space; /* all zeros for a session that was opened at the service */
    uint64_t number;
    Selector offered; /* the VPE for the next space that it makes */
    List made;
    Link in_maker;
    struct PagerClient *lender; /* its maker, while it may give pages back */
} PagerClient;

static uint64_t last_number;

static Status for_client(Status status)
{
    return status_is_exhaustion(status) ? ERR_NO_MEMORY : status;
}

static Status find_space(PagerClient *client, uint64_t number, Space **space)
{
    if (number == PAGER_OWN_SPACE) {
        *space = &client->space;
        return client->space.vpe ? ERR_NONE : ERR_NOT_PAGED;
    }
    /* A maker changes a space before its start, so it is mostly the last. */
    for (Link *link = client->made.last; link; link = link->previous) {
        PagerClient *made = CONTAINER_OF(link, PagerClient, in_maker);

        if (made->number == number) {
            *space = &made->space;
            return ERR_NONE;
        }
    }
    return ERR_NO_ADDRESS_SPACE;
}

/* Sessions */

static Status on_delegate(Client *session, Exchange *exchange)
{
    PagerClient *client = session->state;

    if (exchange->count != 1 || exchange->size != 0) {
        return ERR_MALFORMED;
    }
    selector_free(client->offered, 1);
    client->offered = 0;
    TRY(for_client(selector_allocate(1, &exchange->first)));
    client->offered = exchange->first;
    return ERR_NONE;
}

static Status set_up_space(Client *session, Selector vpe, PagerClient *maker,
                           const PagerCreate *request, Selector gate)
{
    Space *space = &((PagerClient *)session->state)->space;
    Space *source;

    TRY(space_create(space, vpe, session->payer));

    /* This is refused for anything but a live VPE on a paged core. */
    TRY(SYSCALL(unmap, .vpe = vpe, .address = LAYOUT_START_INFO, .size = PAGE));
    TRY(SYSCALL(activate, .target = vpe, .endpoint = request->endpoint,
                .gate = gate));
    if (request->flags & PAGER_CLONE) {
        TRY(find_space(maker, PAGER_OWN_SPACE, &source));
        return space_clone(space, source, request->flags & PAGER_EAGER);
    }
    return ERR_NONE;
}

static bool are_known(unsigned flags)
{
    return flags == 0 || (flags & ~(PAGER_LEND | PAGER_EAGER)) == PAGER_CLONE;
}

static Status on_obtain(Client *session, Exchange *exchange)
{
    PagerClient *maker = session->state;
    const PagerCreate *request = exchange->data;
    Selector vpe = maker->offered;
    Client *new_session;

    if (exchange->size != sizeof(*request) || !are_known(request->flags) ||
        !vpe) {
        return ERR_MALFORMED;
    }
    TRY(for_client(server_clone(exchange, &new_session)));
    maker->offered = 0;

    PagerClient *client = new_session->state;
    Status status =
        set_up_space(new_session, vpe, maker, request, exchange->first + 1);
    if (status != ERR_NONE) {
        space_destroy(&client->space);
        return for_client(status);
    }
    client->number = ++last_number;
    client->lender = request->flags & PAGER_LEND ? maker : NULL;
    list_append(&maker->made, &client->in_maker);
    memcpy(exchange->answer, &client->number, sizeof(client->number));
    exchange->answer_size = sizeof(client->number);
    return ERR_NONE;
}

static void on_close(Client *session)
{
    PagerClient *client = session->state;

    while (!list_is_empty(&client->made)) {
        LIST_FIRST_OF(&client->made, PagerClient, in_maker)->lender = NULL;
        link_remove(client->made.first);
    }
    link_remove(&client->in_maker);
    selector_free(client->offered, 1);
    space_destroy(&client->space);
}

/* Requests */

static Status decode_range(uint64_t address, uint64_t size, Range *range)
{
    if (address % PAGE != 0 || size % PAGE != 0) {
        return ERR_MISALIGNED;
    }
    if (size == 0 || address < LAYOUT_START_INFO ||
        !range_fits(address, size, LAYOUT_PAGED_END)) {
        return ERR_OUT_OF_BOUNDS;
    }
    *range = (Range){ address, address + size };
    return ERR_NONE;
}

static Status check_mapping(const PagerMapping *mapping)
{
    unsigned flags = mapping->flags;
    Range range;

    TRY(decode_range(mapping->address, mapping->size, &range));
    if (mapping->offset % PAGE != 0) {
        return ERR_MISALIGNED;
    }
    if (!range_fits(mapping->offset, mapping->size, PAGER_MAX_OFFSET)) {
        return ERR_OUT_OF_BOUNDS;
    }
    if (mapping->rights & ~RIGHTS_MEMORY) {
        return ERR_BAD_ARGUMENT;
    }
    if (flags == MAPPING_PADDED) {
        return mapping->ticket && mapping->length <= mapping->size
                   ? ERR_NONE
                   : ERR_BAD_ARGUMENT;
    }
    return flags & ~MAPPING_SHARED ? ERR_BAD_ARGUMENT : ERR_NONE;
}

static Status perform_map(Space *space, const void *data, size_t size)
{
    const PagerMapping *mappings = data;

    if (size % sizeof(*mappings) != 0) {
        return ERR_MALFORMED;
    }
    for (size_t i = 0; i < size / sizeof(*mappings); i++) {
        TRY(check_mapping(&mappings[i]));
        TRY(space_map(space, &mappings[i]));
    }
    return ERR_NONE;
}

static Status perform_restart(Space *space, Range image,
                              const PagerRequest *request)
{
    PagerMapping stack = { request->new_address, request->new_size,
                           .rights = request->rights };

    TRY(check_mapping(&stack));
    CONTAINER_OF(space, PagerClient, space)->lender = NULL;
    return space_restart(space, image, &stack);
}

static Status perform_change(Space *space, const PagerRequest *request)
{
    PagerClient *lender = CONTAINER_OF(space, PagerClient, space)->lender;
    Range range;
    Range new_range;

    TRY(decode_range(request->address, request->size, &range));
    switch (request->operation) {
    case PAGER_UNMAP:
        return space_unmap(space, range);
    case PAGER_PROTECT:
        return request->rights & ~RIGHTS_MEMORY
                   ? ERR_BAD_ARGUMENT
                   : space_protect(space, range, request->rights);
    case PAGER_MOVE:
        TRY(decode_range(request->new_address, request->new_size, &new_range));
        return space_move(space, range, new_range);
    case PAGER_RESTART:
        return perform_restart(space, range, request);
    case PAGER_REPEAT:
        TRY(decode_range(request->new_address, request->size, &new_range));
        return space_repeat(space, range, new_range);
    case PAGER_GIVE_BACK:
        return lender ? space_give_back(space, range, &lender->space)
                      : ERR_NO_ADDRESS_SPACE;
    default:
        return space_discard(space, range);
    }
}

static Status perform_usage(PagerClient *client, uint64_t number,
                            PagerUsage *usage)
{
    Space *space;

    usage->total = frame_stock.total;
    usage->free = frame_stock.total - frame_stock.used;
    if (number != PAGER_OWN_SPACE || client->space.vpe) {
        TRY(find_space(client, number, &space));
        usage->resident = space->table.account->frames * PAGE;
    }
    return ERR_NONE;
}

static Status perform_fault(PagerClient *client, const PageFault *fault)
{
    Space *space;

    if (fault->access != RIGHT_READ && fault->access != RIGHT_WRITE &&
        fault->access != RIGHT_EXECUTE) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(find_space(client, PAGER_OWN_SPACE, &space));
    return fault_resolve(space, fault->address, fault->access);
}

static Status perform(PagerClient *client, const Message *message,
                      PagerReply *reply, size_t *reply_size)
{
    const PagerRequest *request = message->data;
    Space *space;

    if (message->size == sizeof(PageFault) &&
        request->operation == PAGER_FAULT) {
        return perform_fault(client, message->data);
    }
    if (message->size < sizeof(*request) ||
        (message->size > sizeof(*request) && request->operation != PAGER_MAP)) {
        return ERR_MALFORMED;
    }
    if (request->operation < PAGER_MAP || request->operation > PAGER_REPEAT) {
        return ERR_UNKNOWN_CALL;
    }
    if (request->operation == PAGER_USAGE) {
        *reply_size = sizeof(*reply);
        return perform_usage(client, request->space, &reply->usage);
    }
    TRY(find_space(client, request->space, &space));
    return request->operation == PAGER_MAP
               ? perform_map(space, request + 1,
                             message->size - sizeof(*request))
               : perform_change(space, request);
}

static void on_message(Client *session, const Message *message)
{
    PagerReply reply = { 0 };
    size_t size = offsetof(PagerReply, usage);

    reply.status = for_client(perform(session->state, message, &reply, &size));
    server_reply(message, &reply, size);
}

PROTOCOL(pager)
{
    PROTOCOL_NUMBER_IN(PagerRequest, operation);
    PROTOCOL_STATUS_IN(PagerReply, status);
    PROTOCOL_OPERATION(PAGER_FAULT, FAULT, PageFault, PagerReply);
    PROTOCOL_OPERATION(PAGER_MAP, MAP, PagerRequest, PagerReply);
    PROTOCOL_OPERATION(PAGER_UNMAP, UNMAP, PagerRequest, PagerReply);
    PROTOCOL_OPERATION(PAGER_PROTECT, PROTECT, PagerRequest, PagerReply);
    PROTOCOL_OPERATION(PAGER_MOVE, MOVE, PagerRequest, PagerReply);
    PROTOCOL_OPERATION(PAGER_DISCARD, DISCARD, PagerRequest, PagerReply);
    PROTOCOL_OPERATION(PAGER_USAGE, USAGE, PagerRequest, PagerReply);
    PROTOCOL_OPERATION(PAGER_RESTART, RESTART, PagerRequest, PagerReply);
    PROTOCOL_OPERATION(PAGER_GIVE_BACK, GIVE_BACK, PagerRequest, PagerReply);
    PROTOCOL_OPERATION(PAGER_REPEAT, REPEAT, PagerRequest, PagerReply);
}

int main(void)
{
    static const Server server = {
        .service = PAGER_SERVICE,
        .max_clients = MAX_CLIENTS,
        .credits = PAGER_CREDITS,
        .message_size =
            sizeof(PagerRequest) + PAGER_MAX_MAPPINGS * sizeof(PagerMapping),
        .state_size = sizeof(PagerClient),
        .start = frames_start,
        .admit = payer_admit,
        .dismiss = payer_dismiss,
        .obtain = on_obtain,
        .delegate = on_delegate,
        .close = on_close,
        .message = on_message,
    };

    fprintf(stderr, "pager: %s\n", status_text(server_run(&server)));
    return EXIT_FAILURE;
}
