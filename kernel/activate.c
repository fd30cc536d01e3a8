/*
 * The system calls that put a gate on an endpoint (thesis 3.5.4)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "binding.h"
#include "call.h"
#include "cap.h"
#include "memory.h"
#include "pinned.h"
#include "space.h"

static Status decode_endpoint(Call *call, const Vpe *vpe,
                              const uint64_t *endpoint)
{
    if (*endpoint >= vpe->info.endpoints) {
        return refuse(call, endpoint, ERR_BAD_ENDPOINT);
    }
    if (*endpoint < EP_FIRST_FREE && vpe_makes_calls(vpe)) {
        return refuse(call, endpoint, ERR_RESERVED_ENDPOINT);
    }
    return ERR_NONE;
}

static Status decode_target(Call *call, const uint64_t *target,
                            const uint64_t *endpoint, Cap **via,
                            Binding **binding)
{
    Vpe *vpe;

    TRY(decode_any_cap(call, target, via));
    if ((*via)->type != CAP_VPE && (*via)->type != CAP_ENDPOINT) {
        return refuse(call, target, ERR_WRONG_TYPE);
    }
    vpe = (*via)->vpe;
    if (!vpe_is_alive(vpe)) {
        return refuse(call, target, ERR_VPE_DEAD);
    }
    if ((*via)->type == CAP_ENDPOINT) {
        *binding = &vpe->bindings[(*via)->endpoint];
        return ERR_NONE;
    }
    TRY(decode_endpoint(call, vpe, endpoint));
    *binding = &vpe->bindings[*endpoint];
    return ERR_NONE;
}

/* The end of a range of the header table that overlaps this one, or zero */
static unsigned find_header_conflict(const Vpe *vpe, unsigned first,
                                     unsigned count)
{
    for (unsigned i = 0; i < vpe->info.endpoints; i++) {
        const Binding *other = &vpe->bindings[i];

        if (other->gate && other->gate->type == CAP_RECEIVE_GATE) {
            unsigned end =
                other->first_header + other->gate->receive_gate->slots;

            if (first < end && other->first_header < first + count) {
                return end;
            }
        }
    }
    return 0;
}

static Status find_free_headers(const Vpe *vpe, unsigned count, uint32_t *first)
{
    unsigned next = vpe_makes_calls(vpe) ? FIRST_FREE_HEADER : 0;

    do {
        *first = next;
        next = find_header_conflict(vpe, *first, count);
    } while (next > 0);
    return range_fits(*first, count, vpe->group->description.headers)
               ? ERR_NONE
               : ERR_NO_HEADERS;
}

static Status decode_buffer(Call *call, const ActivateCall *arguments,
                            const Binding *binding, ReceiveConfig *config)
{
    if (vpe_is_paged(binding->vpe)) {
        return refuse(call, &arguments->gate,
                      pinned_plan_buffer(binding, config));
    }
    if (arguments->offset % DTU_SLOT_ALIGNMENT != 0) {
        return refuse(call, &arguments->offset, ERR_BAD_ARGUMENT);
    }
    if (!range_fits(arguments->offset,
                    (uint64_t)config->slots * config->slot_size,
                    binding->vpe->info.memory_size)) {
        return refuse(call, &arguments->offset, ERR_OUT_OF_BOUNDS);
    }
    config->buffer = arguments->offset;
    return ERR_NONE;
}

static Status decode_receive(Call *call, const ActivateCall *arguments,
                             const Binding *binding, const ReceiveGate *gate,
                             EndpointConfig *config)
{
    if (gate->binding) {
        return refuse(call, &arguments->gate, ERR_GATE_IN_USE);
    }
    *config = (EndpointConfig){
        .type = ENDPOINT_RECEIVE,
        .receive = { .slots = gate->slots, .slot_size = gate->slot_size },
    };
    TRY(decode_buffer(call, arguments, binding, &config->receive));
    return refuse(call, &arguments->gate,
                  find_free_headers(binding->vpe, gate->slots,
                                    &config->receive.first_header));
}

static Status decode_send(Call *call, const ActivateCall *arguments,
                          const Binding *binding, const SendGate *gate,
                          EndpointConfig *config)
{
    const Binding *receiver = gate->receiver->binding;

    if (gate->binding && gate->binding != binding) {
        return refuse(call, &arguments->gate, ERR_GATE_IN_USE);
    }
    if (!receive_gate_is_ready(gate->receiver)) {
        return refuse(call, &arguments->gate, ERR_GATE_NOT_READY);
    }
    *config = (EndpointConfig){
        .type = ENDPOINT_SEND,
        .element = receiver->vpe->info.pe,
        .vpe = receiver->vpe->info.id,
        .send = { .label = gate->label,
                  .endpoint = receiver->endpoint,
                  .max_size = gate->receiver->slot_size - sizeof(MessageHeader),
                  .max_credits = gate->max_credits },
    };
    return ERR_NONE;
}

static Status decode_memory(Call *call, const ActivateCall *arguments,
                            const Cap *gate, EndpointConfig *config)
{
    MemoryRange part;

    TRY(decode_memory_part(call, gate, &arguments->offset, &arguments->size,
                           &arguments->rights, &part));
    *config = (EndpointConfig){
        .type = ENDPOINT_MEMORY,
        .element = part.owner.element,
        .vpe = part.owner.vpe,
        .memory = { part.base, part.size, arguments->rights, 0 },
    };
    return ERR_NONE;
}

static Status decode_semaphore(Call *call, const ActivateCall *arguments,
                               const Cap *cap, EndpointConfig *config)
{
    if (!cap->semaphore->is_in_unit) {
        return refuse(call, &arguments->gate, ERR_SEMAPHORE_ELSEWHERE);
    }
    *config = (EndpointConfig){
        .type = ENDPOINT_SEMAPHORE,
        .semaphore = { .slot = cap->semaphore->slot, .rights = cap->rights },
    };
    return ERR_NONE;
}

static Status decode_gate(Call *call, const ActivateCall *arguments,
                          const Binding *binding, const Cap *gate,
                          EndpointConfig *config)
{
    switch (gate->type) {
    case CAP_RECEIVE_GATE:
        return decode_receive(call, arguments, binding, gate->receive_gate,
                              config);
    case CAP_SEND_GATE:
        return decode_send(call, arguments, binding, gate->send_gate, config);
    case CAP_MEMORY:
        return decode_memory(call, arguments, gate, config);
    case CAP_SEMAPHORE:
        return decode_semaphore(call, arguments, gate, config);
    default:
        return refuse(call, &arguments->gate, ERR_WRONG_TYPE);
    }
}

Status sys_activate(Call *call, const ActivateCall *arguments)
{
    EndpointConfig config;
    Binding *binding;
    Cap *via;
    Cap *gate;

    TRY(decode_target(call, &arguments->target, &arguments->endpoint, &via,
                      &binding));
    TRY(decode_any_cap(call, &arguments->gate, &gate));
    /* A buffer reaches into the VPE's memory, so it takes the whole VPE. */
    if (gate->type == CAP_RECEIVE_GATE && via->type != CAP_VPE) {
        return refuse(call, &arguments->target, ERR_WRONG_TYPE);
    }
    TRY(decode_gate(call, arguments, binding, gate, &config));
    /* The last check is the DTU's, which makes it and acts in one step. */
    TRY(refuse(call, &arguments->endpoint, binding_release(binding)));

    binding_create(binding, gate, via, &config);
    return ERR_NONE;
}

Status sys_deactivate(Call *call, const DeactivateCall *arguments)
{
    Binding *binding;
    Cap *via;

    TRY(decode_target(call, &arguments->target, &arguments->endpoint, &via,
                      &binding));
    return refuse(call, &arguments->endpoint, binding_release(binding));
}

Status sys_derive_endpoint(Call *call, const DeriveEndpointCall *arguments)
{
    Vpe *vpe;
    Cap *cap;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_live_vpe(call, &arguments->vpe, &vpe));
    TRY(decode_endpoint(call, vpe, &arguments->endpoint));

    cap = cap_create(call->caller, arguments->destination, CAP_ENDPOINT, 0,
                     cap_find(call->caller, arguments->vpe));
    cap->vpe = vpe;
    cap->endpoint = arguments->endpoint;
    return ERR_NONE;
}
