/*
 * Receive gates and send gates (thesis 3.5.4)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "call.h"
#include "cap.h"
#include "pool.h"

Status sys_create_receive_gate(Call *call,
                               const CreateReceiveGateCall *arguments)
{
    ReceiveGate *gate;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_range(call, &arguments->slots, 1, DTU_MAX_HEADERS));
    TRY(decode_range(call, &arguments->slot_size, sizeof(MessageHeader),
                     DTU_MAX_SLOT_SIZE));
    if (arguments->slot_size % DTU_SLOT_ALIGNMENT != 0) {
        return refuse(call, &arguments->slot_size, ERR_BAD_ARGUMENT);
    }

    gate = pool_take(&receive_gate_pool);
    gate->slots = arguments->slots;
    gate->slot_size = arguments->slot_size;
    cap_create_root(call->caller, arguments->destination, CAP_RECEIVE_GATE, 0,
                    NULL)
        ->receive_gate = gate;
    return ERR_NONE;
}

Status sys_create_send_gate(Call *call, const CreateSendGateCall *arguments)
{
    Cap *receiver;
    SendGate *gate;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_cap(call, &arguments->gate, CAP_RECEIVE_GATE, 0, &receiver));
    TRY(decode_range(call, &arguments->credits, 1, DTU_UNLIMITED_CREDITS));

    gate = pool_take(&send_gate_pool);
    gate->receiver = receiver->receive_gate;
    gate->label = arguments->label;
    gate->credits = arguments->credits;
    gate->max_credits = arguments->credits;
    cap_create_root(call->caller, arguments->destination, CAP_SEND_GATE, 0,
                    receiver)
        ->send_gate = gate;
    return ERR_NONE;
}
