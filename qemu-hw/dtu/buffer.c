/*
 * Receive buffers and the header table (thesis 3.4.4)
 *
 *   FREE -> UNREAD -> HELD -> FREE
 *                      |  ^
 *                      v  | refused
 *                    REPLYING -> FREE
 *
 * The thesis keeps two bitmaps per endpoint, which limits it to 32 slots. Here
 * the slots are chained through the header table: any number of them costs the
 * same, and messages are fetched in exactly the order of their arrival.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

static DtuHeader *header_of(Dtu *dtu, const DtuEndpoint *receiver,
                            unsigned slot)
{
    return &dtu->state.headers[receiver->config.receive.first_header + slot];
}

static uint64_t offset_of(const DtuEndpoint *receiver, unsigned slot)
{
    return (uint64_t)slot * receiver->config.receive.slot_size;
}

/* A buffer is pinned, so a message is stored without a translation. */
uint64_t dtu_buffer_base(const Dtu *dtu, const ReceiveConfig *config)
{
    return dtu->is_paged ? config->frame * LAYOUT_PAGE_SIZE : config->buffer;
}

static void push_free(Dtu *dtu, DtuEndpoint *receiver, unsigned slot)
{
    DtuHeader *header = header_of(dtu, receiver, slot);

    header->state = SLOT_FREE;
    header->next = receiver->first_free;
    receiver->first_free = slot;
}

void dtu_buffer_init(Dtu *dtu, unsigned endpoint)
{
    DtuEndpoint *receiver = &dtu->state.endpoints[endpoint];

    receiver->first_free = DTU_NO_SLOT;
    receiver->first_unread = DTU_NO_SLOT;
    for (unsigned slot = receiver->config.receive.slots; slot-- > 0;) {
        push_free(dtu, receiver, slot);
    }
    dtu->state.receiving |= endpoint_bit(endpoint);
}

static unsigned queue_unread(Dtu *dtu, DtuEndpoint *receiver,
                             const DtuReturnPath *sender)
{
    unsigned slot = receiver->first_free;
    DtuHeader *header = header_of(dtu, receiver, slot);

    receiver->first_free = header->next;
    *header = (DtuHeader){
        .sender = *sender,
        .next = DTU_NO_SLOT,
        .state = SLOT_UNREAD,
    };
    if (receiver->first_unread == DTU_NO_SLOT) {
        receiver->first_unread = slot;
    } else {
        header_of(dtu, receiver, receiver->last_unread)->next = slot;
    }
    receiver->last_unread = slot;
    return slot;
}

Status dtu_buffer_store(Dtu *dtu, const DtuPacket *packet, uint32_t flags)
{
    static const DtuReturnPath nowhere = { .reply_endpoint = DTU_NO_ENDPOINT };
    MessageHeader header = { packet->label, packet->size, flags };
    DtuEndpoint *receiver;
    uint64_t address;

    if (!dtu_receives_at(dtu, packet->endpoint)) {
        return ERR_RECEIVER_CLOSED;
    }
    receiver = &dtu->state.endpoints[packet->endpoint];
    if (packet->size > receiver->config.receive.slot_size - sizeof(header)) {
        return ERR_MESSAGE_TOO_LARGE;
    }
    if (receiver->first_free == DTU_NO_SLOT) {
        return ERR_BUFFER_FULL;
    }

    address = dtu_buffer_base(dtu, &receiver->config.receive) +
              offset_of(receiver, queue_unread(dtu, receiver,
                                               flags & MESSAGE_WANTS_REPLY
                                                   ? &packet->sender
                                                   : &nowhere));
    /* The payload first: in a message to oneself it may lie in this slot. */
    dtu->ops->store(dtu, address + sizeof(header), packet->data, packet->size);
    dtu->ops->store(dtu, address, &header, sizeof(header));
    dtu->state.unread |= endpoint_bit(packet->endpoint);
    return ERR_NONE;
}

/* The endpoint has an unread message. */
void dtu_buffer_fetch(Dtu *dtu, unsigned endpoint, DtuRegisters *registers)
{
    DtuEndpoint *receiver = &dtu->state.endpoints[endpoint];
    unsigned slot = receiver->first_unread;
    DtuHeader *header = header_of(dtu, receiver, slot);

    header->state = SLOT_HELD;
    receiver->first_unread = header->next;
    if (receiver->first_unread == DTU_NO_SLOT) {
        dtu->state.unread &= ~endpoint_bit(endpoint);
    }
    registers->fetched = message_id(endpoint, slot);
    registers->value =
        receiver->config.receive.buffer + offset_of(receiver, slot);
}

/* Returns NULL unless there is such a slot, in that state. */
DtuHeader *dtu_buffer_find(Dtu *dtu, MessageId message, DtuHeaderState state)
{
    unsigned endpoint = message_endpoint(message);
    const DtuEndpoint *receiver;
    DtuHeader *header;

    if (!dtu_receives_at(dtu, endpoint)) {
        return NULL;
    }
    receiver = &dtu->state.endpoints[endpoint];
    if (message_slot(message) >= receiver->config.receive.slots) {
        return NULL;
    }
    header = header_of(dtu, receiver, message_slot(message));
    return header->state == state ? header : NULL;
}

void dtu_buffer_free(Dtu *dtu, MessageId message)
{
    push_free(dtu, &dtu->state.endpoints[message_endpoint(message)],
              message_slot(message));
}

Status dtu_buffer_ack(Dtu *dtu, MessageId message)
{
    if (!dtu_buffer_find(dtu, message, SLOT_HELD)) {
        return ERR_BAD_MESSAGE;
    }
    dtu_buffer_free(dtu, message);
    return ERR_NONE;
}
