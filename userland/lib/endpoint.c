/*
 * Endpoint multiplexing (thesis 3.5.6)
 *
 * The table says which selector each endpoint serves. It holds no pointer to a
 * gate, which is why gates can be copied and forgotten. A revocation can make
 * it stale at any time; the DTU then refuses the command, and the gate is bound
 * anew.
 *
 * Send gates, memory gates and semaphores lose their endpoint in order of last
 * use, except while a reply is due through it.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/endpoint.h"

/* How many endpoints the other two uses leave to send and memory gates */
#define KEPT_BY_RESERVING 2
#define KEPT_BY_RECEIVING 1

Endpoint endpoints[DTU_MAX_ENDPOINTS];
uint64_t endpoint_uses;

static unsigned endpoint_count(void)
{
    return START_INFO->header.endpoints;
}

static bool is_shared(const Endpoint *endpoint)
{
    return endpoint->use != USE_RECEIVE && endpoint->use != USE_RESERVED;
}

static bool serves(unsigned endpoint, EndpointUse use, Selector selector)
{
    return endpoints[endpoint].use == use &&
           endpoints[endpoint].selector == selector;
}

static bool search(EndpointUse use, Selector selector, uint8_t *found)
{
    for (unsigned index = EP_FIRST_FREE; index < endpoint_count(); index++) {
        if (serves(index, use, selector)) {
            *found = index;
            return true;
        }
    }
    return false;
}

/* Checks a gate's guess at its endpoint, and corrects it if it can. */
static inline bool find(EndpointUse use, Selector selector, uint8_t *guess)
{
    if ((*guess < DTU_MAX_ENDPOINTS && serves(*guess, use, selector)) ||
        search(use, selector, guess)) {
        endpoints[*guess].last_used = ++endpoint_uses;
        return true;
    }
    return false;
}

/* Picks the endpoint to use next, if `kept` others stay shared. */
static Status choose(unsigned kept, unsigned *chosen)
{
    uint64_t busy = replies_due();
    uint64_t oldest = UINT64_MAX;
    unsigned shared = 0;

    for (unsigned index = EP_FIRST_FREE; index < endpoint_count(); index++) {
        const Endpoint *endpoint = &endpoints[index];

        if (!is_shared(endpoint)) {
            continue;
        }
        shared++;
        if (!(busy & endpoint_bit(index)) && endpoint->last_used < oldest) {
            oldest = endpoint->last_used;
            *chosen = index;
        }
    }
    return oldest == UINT64_MAX || shared <= kept ? ERR_NO_FREE_ENDPOINT
                                                  : ERR_NONE;
}

/* Replies that have come but were not looked at may free an endpoint. */
static Status choose_patiently(unsigned kept, unsigned *chosen)
{
    if (choose(kept, chosen) == ERR_NONE) {
        return ERR_NONE;
    }
    replies_poll();
    return choose(kept, chosen);
}

static Status activate(ActivateCall *call, Endpoint entry, unsigned kept,
                       uint8_t *endpoint)
{
    unsigned chosen;

    TRY(choose_patiently(kept, &chosen));
    call->target = SEL_VPE;
    call->endpoint = chosen;
    call->gate = entry.selector;
    TRY(revoked_if_empty(syscall_activate(call, NULL)));
    entry.last_used = ++endpoint_uses;
    endpoints[chosen] = entry;
    *endpoint = chosen;
    return ERR_NONE;
}

static Status inspect(Selector selector, CapType type, CapInfo *info)
{
    TRY(revoked_if_empty(
        SYSCALL_QUERY(inspect_cap, info, .capability = selector)));
    return info->type == type ? ERR_NONE : ERR_WRONG_TYPE;
}

static Status activate_send(SendGate *gate)
{
    Endpoint entry = { .use = USE_SEND, .selector = gate->selector };
    Status status;
    Notice notice;

    while ((status = activate(&(ActivateCall){ 0 }, entry, 0,
                              &gate->endpoint)) == ERR_GATE_NOT_READY) {
        TRY(revoked_if_empty(reply_await_notice(gate->selector, &notice)));
    }
    return status;
}

Status endpoint_bind_send(SendGate *gate)
{
    if (find(USE_SEND, gate->selector, &gate->endpoint)) {
        return ERR_NONE;
    }
    return activate_send(gate);
}

Status endpoint_bind_memory(MemoryGate *gate)
{
    Endpoint entry = { .use = USE_MEMORY, .selector = gate->selector };
    CapInfo info;

    if (find(USE_MEMORY, gate->selector, &gate->endpoint)) {
        return ERR_NONE;
    }
    TRY(inspect(gate->selector, CAP_MEMORY, &info));
    return activate(&(ActivateCall){ .size = info.size, .rights = info.rights },
                    entry, 0, &gate->endpoint);
}

Status endpoint_bind_semaphore(Selector selector, uint8_t *endpoint)
{
    Endpoint entry = { .use = USE_SEMAPHORE, .selector = selector };

    if (find(USE_SEMAPHORE, selector, endpoint)) {
        return ERR_NONE;
    }
    return activate(&(ActivateCall){ 0 }, entry, 0, endpoint);
}

Status endpoint_bind_receive(ReceiveGate *gate)
{
    Endpoint entry = { .use = USE_RECEIVE, .selector = gate->selector };
    CapInfo info;
    Status status;

    if (find(USE_RECEIVE, gate->selector, &gate->endpoint)) {
        return ERR_NONE;
    }
    TRY(inspect(gate->selector, CAP_RECEIVE_GATE, &info));

    /* On a paged core, the kernel provides the buffer. */
    entry.buffer_size = info.count * info.size;
    if (!START_INFO->header.pager_endpoint) {
        entry.buffer = pages_allocate(entry.buffer_size);
        if (!entry.buffer) {
            return ERR_NO_MEMORY;
        }
    }
    status = activate(&(ActivateCall){ .offset = (uintptr_t)entry.buffer },
                      entry, KEPT_BY_RECEIVING, &gate->endpoint);
    if (status != ERR_NONE) {
        pages_free(entry.buffer, entry.buffer_size);
    }
    return status;
}

bool endpoints_buffer_holds(uint64_t address, uint64_t size)
{
    uint64_t index = (address - LAYOUT_BUFFERS) / LAYOUT_BUFFER_SIZE;

    return index < DTU_MAX_ENDPOINTS &&
           range_fits(address % LAYOUT_BUFFER_SIZE, size,
                      endpoints[index].buffer_size);
}

void endpoint_forget(unsigned endpoint)
{
    Endpoint entry = endpoints[endpoint];

    endpoints[endpoint] = (Endpoint){ 0 };
    replies_give_up(endpoint);
    pages_free(entry.buffer, entry.buffer_size);
}

void endpoints_forget_gates(Selector first, unsigned count)
{
    for (unsigned index = EP_FIRST_FREE; index < endpoint_count(); index++) {
        if (endpoints[index].selector - first < count) {
            endpoint_forget(index);
        }
    }
}

static Status deactivate(unsigned endpoint)
{
    if (endpoints[endpoint].use != USE_NONE) {
        TRY(SYSCALL(deactivate, .target = SEL_VPE, .endpoint = endpoint));
        endpoints[endpoint] = (Endpoint){ 0 };
    }
    return ERR_NONE;
}

void endpoint_yield_gate(Selector selector)
{
    uint8_t endpoint;

    if (search(USE_SEND, selector, &endpoint) &&
        !(replies_due() & endpoint_bit(endpoint))) {
        (void)deactivate(endpoint);
    }
}

void endpoints_vacate(void)
{
    for (unsigned index = EP_FIRST_FREE; index < endpoint_count(); index++) {
        if (deactivate(index) != ERR_NONE) {
            selector_free(endpoints[index].selector, 1);
        }
    }
}

Status endpoint_reserve(unsigned *endpoint)
{
    unsigned chosen;

    TRY(choose_patiently(KEPT_BY_RESERVING, &chosen));
    TRY(deactivate(chosen));
    endpoints[chosen].use = USE_RESERVED;
    *endpoint = chosen;
    return ERR_NONE;
}

void endpoint_release(unsigned endpoint)
{
    if (endpoint < DTU_MAX_ENDPOINTS &&
        endpoints[endpoint].use == USE_RESERVED) {
        endpoints[endpoint].use = USE_NONE;
    }
}

void endpoints_reset(void)
{
    Endpoint inherited[DTU_MAX_ENDPOINTS];

    /* Freeing pages may need an endpoint, so the table is cleared first. */
    memcpy(inherited, endpoints, sizeof(endpoints));
    memset(endpoints, 0, sizeof(endpoints));
    for (unsigned index = 0; index < DTU_MAX_ENDPOINTS; index++) {
        if (inherited[index].buffer) {
            pages_free(inherited[index].buffer, inherited[index].buffer_size);
        }
    }
}
