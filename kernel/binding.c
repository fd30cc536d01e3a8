/*
 * Which gate is on which endpoint (thesis 3.5.4, 3.5.6)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "binding.h"
#include "pinned.h"
#include "space.h"
#include "watch.h"

bool receive_gate_is_ready(const ReceiveGate *gate)
{
    const Binding *binding = gate->binding;

    return binding && !binding->gate->is_dying && !binding->via->is_dying &&
           vpe_is_alive(binding->vpe);
}

void binding_create(Binding *binding, Cap *gate, Cap *via,
                    EndpointConfig *config)
{
    binding->gate = gate;
    binding->via = via;
    binding->vpe->bound |= 1ULL << binding->endpoint;
    list_append(&gate->bindings, &binding->in_gate);
    if (gate->type == CAP_SEND_GATE) {
        SendGate *sender = gate->send_gate;

        sender->binding = binding;
        list_append(&sender->receiver->senders, &sender->in_receiver);
        config->send.credits = sender->credits;
    } else if (gate->type == CAP_RECEIVE_GATE && vpe_is_paged(binding->vpe)) {
        pinned_create_buffer(binding, &config->receive);
    }
    dtu_configure(binding->vpe->element, binding->endpoint, config);

    if (gate->type == CAP_RECEIVE_GATE) {
        gate->receive_gate->binding = binding;
        binding->first_header = config->receive.first_header;
        watch_end_all(&gate->receive_gate->watchers);
    }
}

/* A send gate keeps its count, or activating it again would refill it. */
static Status unbind(Binding *binding, bool force)
{
    Cap *gate = binding->gate;
    uint32_t credits;

    TRY(dtu_invalidate(binding->vpe->element, binding->endpoint, force,
                       &credits));
    if (gate->type == CAP_SEND_GATE) {
        gate->send_gate->credits = credits;
        gate->send_gate->binding = NULL;
        link_remove(&gate->send_gate->in_receiver);
    } else if (gate->type == CAP_RECEIVE_GATE) {
        gate->receive_gate->binding = NULL;
    }
    if (binding->buffer.count > 0) {
        pinned_free_buffer(binding);
    }
    link_remove(&binding->in_gate);
    binding->gate = NULL;
    binding->via = NULL;
    binding->vpe->bound &= ~(1ULL << binding->endpoint);
    return ERR_NONE;
}

Status binding_release(Binding *binding)
{
    if (!binding->gate) {
        return ERR_NONE;
    }
    if (binding->gate->type == CAP_RECEIVE_GATE) {
        return ERR_ENDPOINT_IN_USE;
    }
    return unbind(binding, false);
}

void binding_release_step(Binding *binding)
{
    SendGate *sender = NULL;

    if (binding->gate->type == CAP_RECEIVE_GATE) {
        sender = LIST_FIRST_OF(&binding->gate->receive_gate->senders, SendGate,
                               in_receiver);
    }
    if (sender) {
        /* The messages that its credits were spent on go with the buffer. */
        (void)unbind(sender->binding, true);
        sender->credits = sender->max_credits;
    } else {
        (void)unbind(binding, true);
    }
}

static Binding *find_binding(Vpe *vpe, const Cap *via)
{
    for (uint64_t rest = vpe->bound; rest; rest &= rest - 1) {
        Binding *binding = &vpe->bindings[__builtin_ctzll(rest)];

        if (!via || binding->via == via) {
            return binding;
        }
    }
    return NULL;
}

Binding *binding_find_any(Vpe *vpe)
{
    return find_binding(vpe, NULL);
}

Binding *binding_find_using(const Cap *cap)
{
    if (cap->type == CAP_VPE || cap->type == CAP_ENDPOINT) {
        return find_binding(cap->vpe, cap);
    }
    return LIST_FIRST_OF(&cap->bindings, Binding, in_gate);
}
