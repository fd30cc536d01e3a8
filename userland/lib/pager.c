/*
 * The pager's client (thesis 5.9.4)
 *
 * A VPE with an address space sends its requests through the endpoint that its
 * VMA uses for faults. Any other opens a session when it first needs one.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/pager.h"
#include "skerry/session.h"
#include "userland/lib/internal.h"

static Session session;

/* The VPE that `session` is of. A clone finds its parent's id here. */
static uint32_t session_holder;

static unsigned own_endpoint(void)
{
    return START_INFO->header.pager_endpoint;
}

bool pager_is_available(void)
{
    Selector service;

    return own_endpoint() || grant_find(PAGER_SERVICE, &service) == ERR_NONE;
}

static Status connect(void)
{
    Selector first;

    if (session.selector && session_holder == vpe_own_id()) {
        return ERR_NONE;
    }
    if (own_endpoint()) {
        TRY(grant_find(PAGER_SESSION_GRANT, &first));
        session = session_at(first);
    } else {
        TRY(session_open(&session, PAGER_SERVICE, NULL));
    }
    session_holder = vpe_own_id();
    return ERR_NONE;
}

static Status call(const void *request, size_t size, PagerReply *reply)
{
    Message answer;

    if (own_endpoint()) {
        TRY(session_status(reply_call(own_endpoint(), request, size, &answer)));
        memcpy(reply, answer.data, min_u64(answer.size, sizeof(*reply)));
    } else {
        TRY(connect());
        TRY(session_status(send_gate_call(&session.gate, request, size, reply,
                                          sizeof(*reply), &answer.size)));
    }
    return answer.size < sizeof(reply->status) ? ERR_BAD_ANSWER
                                               : (Status)reply->status;
}

static Status ask(const PagerRequest *request)
{
    PagerReply reply;

    return call(request, sizeof(*request), &reply);
}

/* A new space needs nothing of the old pager, so its successor will do. */
static Status offer_vpe(const Vpe *child)
{
    for (bool may_reopen = !own_endpoint();; may_reopen = false) {
        TRY(connect());

        Status status =
            SYSCALL(session_delegate, .session = session.selector,
                    .vpe = child->selector, .first = SEL_VPE, .count = 1);
        if (status == ERR_NONE || !may_reopen || !session_is_lost(&session)) {
            return status;
        }
        session_close(&session);
    }
}

Status pager_create_space(Vpe *child, unsigned flags, AddressSpace *space)
{
    uint64_t endpoint = child->info.endpoints - 1;
    PagerCreate request = { flags, endpoint };
    AddressSpace number = 0;
    SyscallData data = { &request, sizeof(request), &number, sizeof(number),
                         0 };
    Selector first;

    TRY(vpe_check_grant(child, PAGER_SESSION_GRANT));
    TRY(vpe_allocate_selectors(child, SESSION_CAPS, &first));
    TRY(offer_vpe(child));
    TRY(session_obtain(&session, child->selector, first, SESSION_CAPS, &data));
    *space = number;
    vpe_record_grant(child, PAGER_SESSION_GRANT, first);
    child->start.pager_endpoint = endpoint;
    if (child->info.kind == PE_REQUEST) {
        return ERR_NONE; /* to its DTU, that endpoint is EP_PAGER */
    }
    return memory_gate_write(&child->memory,
                             LAYOUT_HELPER_PAGE +
                                 offsetof(HelperPage, pager_endpoint),
                             &endpoint, sizeof(endpoint));
}

Status pager_map(AddressSpace space, const PagerMapping *mappings, size_t count)
{
    struct {
        PagerRequest header;
        PagerMapping mappings[PAGER_MAX_MAPPINGS];
    } message;
    PagerReply reply;

    message.header = (PagerRequest){ PAGER_MAP, .space = space };
    for (size_t done = 0; done < count; done += PAGER_MAX_MAPPINGS) {
        size_t size =
            min_u64(count - done, PAGER_MAX_MAPPINGS) * sizeof(*mappings);

        memcpy(message.mappings, mappings + done, size);
        TRY(call(&message, sizeof(message.header) + size, &reply));
    }
    return ERR_NONE;
}

Status pager_unmap(AddressSpace space, uint64_t address, uint64_t size)
{
    return ask(&(PagerRequest){ PAGER_UNMAP, .space = space, .address = address,
                                .size = size });
}

Status pager_protect(AddressSpace space, uint64_t address, uint64_t size,
                     unsigned rights)
{
    return ask(&(PagerRequest){ PAGER_PROTECT, rights, space,
                                .address = address, .size = size });
}

Status pager_move(AddressSpace space, uint64_t address, uint64_t size,
                  uint64_t new_address, uint64_t new_size)
{
    return ask(&(PagerRequest){ PAGER_MOVE, .space = space, .address = address,
                                .size = size, .new_address = new_address,
                                .new_size = new_size });
}

Status pager_discard(AddressSpace space, uint64_t address, uint64_t size)
{
    return ask(&(PagerRequest){ PAGER_DISCARD, .space = space,
                                .address = address, .size = size });
}

Status pager_give_back(uint64_t address, uint64_t size)
{
    return ask(
        &(PagerRequest){ PAGER_GIVE_BACK, .address = address, .size = size });
}

Status pager_repeat(uint64_t address, uint64_t size, uint64_t new_address)
{
    return ask(&(PagerRequest){ PAGER_REPEAT, .address = address, .size = size,
                                .new_address = new_address });
}

Status pager_touch(uint64_t address, unsigned right)
{
    PageFault fault = { PAGER_FAULT, right, address };
    PagerReply reply;

    return call(&fault, sizeof(fault), &reply);
}

Status pager_usage(AddressSpace space, PagerUsage *usage)
{
    PagerRequest request = { PAGER_USAGE, .space = space };
    PagerReply reply = { 0 };

    TRY(call(&request, sizeof(request), &reply));
    *usage = reply.usage;
    return ERR_NONE;
}
