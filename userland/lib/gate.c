/*
 * Receive, send and memory gates (thesis 3.5.4)
 *
 * Each operation binds its gate and tries its command. If the DTU finds the
 * endpoint invalid, a revocation got there first. Binding again then either
 * repairs that, or tells that the gate itself is gone.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/endpoint.h"
#include "userland/lib/interrupt.h"

Status receive_gate_create(ReceiveGate *gate, unsigned slots,
                           size_t message_size)
{
    uint64_t slot_size;

    *gate = (ReceiveGate){ 0 };
    if (message_size > DTU_MAX_SLOT_SIZE - sizeof(MessageHeader)) {
        return ERR_MESSAGE_TOO_LARGE;
    }
    slot_size =
        align_up(sizeof(MessageHeader) + message_size, DTU_SLOT_ALIGNMENT);
    TRY(selector_allocate(1, &gate->selector));
    return selector_keep_if_created(
        &gate->selector,
        SYSCALL(create_receive_gate, .destination = gate->selector,
                .slots = slots, .slot_size = slot_size));
}

void receive_gate_destroy(ReceiveGate *gate)
{
    selector_free(gate->selector, 1);
    *gate = (ReceiveGate){ 0 };
}

Status receive_gate_activate(ReceiveGate *gate)
{
    return endpoint_bind_receive(gate);
}

Status receive_gate_receive(ReceiveGate *gate, Message *message,
                            uint64_t time_limit)
{
    uint64_t deadline = deadline_after(time_limit);

    for (;;) {
        Status status;

        TRY(endpoint_bind_receive(gate));
        status = reply_sleep(endpoint_bit(gate->endpoint), deadline);
        if (status == ERR_NONE) {
            *message = dtu_fetched();
            return ERR_NONE;
        }
        if (status == ERR_NO_RECEIVE_ENDPOINT) {
            endpoint_forget(gate->endpoint);
        } else if (status != ERR_NO_MESSAGE) {
            return leave_wait(status);
        }
    }
}

Status receive_gate_fetch(ReceiveGate *gate, Message *message)
{
    for (;;) {
        Status status;

        TRY(endpoint_bind_receive(gate));
        status = doorbell_run(REGISTERS, DTU_FETCH, gate->endpoint);
        if (status != ERR_NO_RECEIVE_ENDPOINT) {
            TRY(status);
            *message = dtu_fetched();
            return ERR_NONE;
        }
        endpoint_forget(gate->endpoint);
    }
}

Status message_reply(const Message *message, const void *data, size_t size)
{
    Status status;

    dtu_set_data(data, size);
    REGISTERS->message = message->id;
    status = doorbell_run(REGISTERS, DTU_REPLY, 0);
    if (status != ERR_NONE) {
        dtu_ack(message->id);
    }
    return status;
}

void message_drop(const Message *message)
{
    dtu_ack(message->id);
}

Status send_gate_create(SendGate *gate, const ReceiveGate *receiver,
                        uint64_t label, unsigned credits)
{
    *gate = (SendGate){ 0 };
    TRY(selector_allocate(1, &gate->selector));
    return selector_keep_if_created(
        &gate->selector,
        SYSCALL(create_send_gate, .destination = gate->selector,
                .gate = receiver->selector, .label = label,
                .credits = credits));
}

void send_gate_destroy(SendGate *gate)
{
    selector_free(gate->selector, 1);
    *gate = (SendGate){ 0 };
}

/* After a send: whether it failed for a stale endpoint, which is dropped */
static bool was_stale(const SendGate *gate, Status status)
{
    if (status == ERR_NO_SEND_ENDPOINT) {
        endpoint_forget(gate->endpoint);
        return true;
    }
    return false;
}

Status send_gate_send(SendGate *gate, const void *data, size_t size)
{
    Status status;

    do {
        TRY(endpoint_keep_send(gate));
        status = dtu_send(gate->endpoint, data, size, DTU_NO_ENDPOINT, 0);
    } while (was_stale(gate, status));
    return status;
}

/* After a call: whether it lacked a credit that might be back by now */
static bool awaited_credit(const SendGate *gate, Status status)
{
    if (status == ERR_NO_CREDITS &&
        (replies_due() & endpoint_bit(gate->endpoint))) {
        (void)reply_sleep(0, NO_TIME_LIMIT);
        return true;
    }
    return false;
}

Status send_gate_call(SendGate *gate, const void *data, size_t size,
                      void *reply, size_t capacity, size_t *reply_size)
{
    Message message;
    Status status;

    do {
        TRY(endpoint_keep_send(gate));
        status = reply_call(gate->endpoint, data, size, &message);
    } while (was_stale(gate, status) || awaited_credit(gate, status));
    TRY(status);

    if (message.size > capacity || (!reply_size && message.size < capacity)) {
        return ERR_BAD_ANSWER;
    }
    if (message.size > 0) {
        memcpy(reply, message.data, message.size);
    }
    if (reply_size) {
        *reply_size = message.size;
    }
    return ERR_NONE;
}

Status request_send(Request *request, SendGate *gate, const void *data,
                    size_t size)
{
    Status status;

    request_abandon(request);
    do {
        status = endpoint_keep_send(gate);
        if (status == ERR_NONE) {
            status = reply_expect(request, gate->endpoint, data, size);
        }
    } while (was_stale(gate, status));
    if (status != ERR_NONE) {
        request->status = status;
    }
    return status;
}

Status memory_gate_create(MemoryGate *gate, uint64_t size, unsigned rights)
{
    *gate = (MemoryGate){ 0 };
    TRY(selector_allocate(1, &gate->selector));
    return selector_keep_if_created(
        &gate->selector, SYSCALL(create_memory, .destination = gate->selector,
                                 .size = size, .rights = rights));
}

Status memory_gate_derive(MemoryGate *gate, const MemoryGate *whole,
                          uint64_t offset, uint64_t size, unsigned rights)
{
    Selector parent = whole->selector;

    *gate = (MemoryGate){ 0 };
    TRY(selector_allocate(1, &gate->selector));
    return selector_keep_if_created(
        &gate->selector,
        SYSCALL(derive_memory, .destination = gate->selector, .memory = parent,
                .offset = offset, .size = size, .rights = rights));
}

void memory_gate_destroy(MemoryGate *gate)
{
    selector_free(gate->selector, 1);
    *gate = (MemoryGate){ 0 };
}

static Status access_memory(MemoryGate *gate, DtuOpcode opcode, uint64_t offset,
                            const void *data, size_t size)
{
    for (;;) {
        Status status;

        TRY(endpoint_bind_memory(gate));
        status = dtu_transfer(opcode, gate->endpoint, offset, data, size);
        if (status != ERR_NO_MEMORY_ENDPOINT) {
            return status;
        }
        endpoint_forget(gate->endpoint);
    }
}

Status memory_gate_read(MemoryGate *gate, uint64_t offset, void *data,
                        size_t size)
{
    return access_memory(gate, DTU_READ, offset, data, size);
}

Status memory_gate_write(MemoryGate *gate, uint64_t offset, const void *data,
                         size_t size)
{
    return access_memory(gate, DTU_WRITE, offset, data, size);
}

Status memory_gate_clear(MemoryGate *gate, uint64_t offset, size_t size)
{
    return access_memory(gate, DTU_CLEAR, offset, NULL, size);
}
