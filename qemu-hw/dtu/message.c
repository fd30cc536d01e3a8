/*
 * Messages, replies and credits, at both ends (thesis 3.4.5, 3.4.6)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"
#include "util/string.h"

static bool counts_credits(const SendConfig *config)
{
    return config->max_credits != DTU_UNLIMITED_CREDITS;
}

static void return_credit(SendConfig *config)
{
    if (counts_credits(config) && config->credits < config->max_credits) {
        config->credits++;
    }
}

static Status send_begin(Dtu *dtu, DtuCommand *command)
{
    SendConfig *config;

    TRY(dtu_check_endpoint(dtu, command->endpoint, ENDPOINT_SEND,
                           ERR_NO_SEND_ENDPOINT));
    config = &dtu_config_of(dtu, command)->send;
    command->peer = dtu_config_of(dtu, command)->element;
    if (command->size > config->max_size) {
        return ERR_MESSAGE_TOO_LARGE;
    }
    if (!dtu_is_local(dtu, command->address, command->size)) {
        return ERR_BAD_LOCAL_ADDRESS;
    }
    if (command->reply_endpoint != DTU_NO_ENDPOINT &&
        !dtu_receives_at(dtu, command->reply_endpoint)) {
        return ERR_NO_REPLY_ENDPOINT;
    }
    if (counts_credits(config)) {
        if (config->credits == 0) {
            return ERR_NO_CREDITS;
        }
        config->credits--;
    }
    return ERR_NONE;
}

/* A message leaves whole, so all its pages have to be in the TLB at once. */
static Status find_payload(Dtu *dtu, DtuCommand *command, const void **payload)
{
    uint64_t done = 0;

    if (dtu->has_mmu && dtu_set_of(dtu, command) == DTU_SET_HELPER) {
        *payload = &dtu->state.mmu.fault;
        return ERR_NONE;
    }
    *payload = dtu->gathered;
    while (done < command->size) {
        DtuSpan span = { command->address + done, command->size - done };

        TRY(dtu_translate_for(dtu, command, &span, false));
        if (span.size == command->size) {
            *payload = dtu->ops->view(dtu, span.address);
        } else {
            memcpy(dtu->gathered + done, dtu->ops->view(dtu, span.address),
                   span.size);
        }
        done += span.size;
    }
    return ERR_NONE;
}

static Status transmit_payload(Dtu *dtu, DtuCommand *command, DtuPacket *packet)
{
    if (command->size > sizeof(dtu->gathered)) {
        return ERR_MESSAGE_TOO_LARGE;
    }
    TRY(find_payload(dtu, command, &packet->data));
    packet->privileged = dtu->state.privileged;
    packet->size = command->size;
    TRY(dtu_dispatch(dtu, command, packet));
    DTU_COUNT(dtu, messages_sent, 1);
    DTU_COUNT(dtu, bytes_sent, packet->size);
    command->size = 0;
    return ERR_NONE;
}

static Status send_step(Dtu *dtu, DtuCommand *command)
{
    DtuEndpoint *sender = &dtu->state.endpoints[command->endpoint];
    DtuPacket packet = {
        .type = DTU_PACKET_MESSAGE,
        .element = sender->config.element,
        .vpe = sender->config.vpe,
        .endpoint = sender->config.send.endpoint,
        .label = sender->config.send.label,
        .sender = {
            .label = command->reply_label,
            .generation = sender->generation,
            .vpe = dtu->state.vpe,
            .element = dtu->element,
            .send_endpoint = command->endpoint,
            .reply_endpoint = command->reply_endpoint,
        },
    };

    TRY(transmit_payload(dtu, command, &packet));
    if (command->reply_endpoint != DTU_NO_ENDPOINT) {
        sender->replies_due++;
        sender->waiting_sets |= 1U << dtu_set_of(dtu, command);
    }
    return ERR_NONE;
}

static void send_undo(Dtu *dtu, DtuCommand *command)
{
    return_credit(&dtu_config_of(dtu, command)->send);
}

/* An aborted send keeps its credit spent, so there is nothing to settle. */
const DtuTransfer dtu_send_transfer = {
    .begin = send_begin,
    .step = send_step,
    .undo = send_undo,
    .is_message = true,
};

static Status reply_begin(Dtu *dtu, DtuCommand *command)
{
    DtuHeader *header = dtu_buffer_find(dtu, command->message, SLOT_HELD);

    if (!header) {
        return ERR_BAD_MESSAGE;
    }
    if (header->sender.reply_endpoint == DTU_NO_ENDPOINT) {
        return ERR_NO_REPLY_WANTED;
    }
    if (!dtu_is_local(dtu, command->address, command->size)) {
        return ERR_BAD_LOCAL_ADDRESS;
    }
    header->state = SLOT_REPLYING;
    command->peer = header->sender.element;
    command->endpoint = message_endpoint(command->message);
    return ERR_NONE;
}

static Status reply_step(Dtu *dtu, DtuCommand *command)
{
    DtuReturnPath sender =
        dtu_buffer_find(dtu, command->message, SLOT_REPLYING)->sender;
    DtuPacket packet = {
        .type = DTU_PACKET_REPLY,
        .element = sender.element,
        .vpe = sender.vpe,
        .endpoint = sender.reply_endpoint,
        .label = sender.label,
        .sender = sender,
        .value = command->message,
    };

    TRY(transmit_payload(dtu, command, &packet));
    dtu_buffer_free(dtu, command->message);
    return ERR_NONE;
}

static void reply_undo(Dtu *dtu, DtuCommand *command)
{
    dtu_buffer_find(dtu, command->message, SLOT_REPLYING)->state = SLOT_HELD;
}

/* An abort is no way to reply twice. */
static void reply_abandon(Dtu *dtu, DtuCommand *command)
{
    dtu_buffer_free(dtu, command->message);
}

const DtuTransfer dtu_reply_transfer = {
    .begin = reply_begin,
    .step = reply_step,
    .undo = reply_undo,
    .abandon = reply_abandon,
    .is_message = true,
};

static Status accept_packet(Dtu *dtu, const DtuPacket *packet, uint32_t flags)
{
    if (packet->privileged) {
        flags |= MESSAGE_FROM_KERNEL;
    }
    TRY(dtu_buffer_store(dtu, packet, flags));
    DTU_COUNT(dtu, messages_received, 1);
    DTU_COUNT(dtu, bytes_received, packet->size);
    dtu_wake_sleepers(dtu);
    if (dtu->state.interrupting & endpoint_bit(packet->endpoint)) {
        dtu_raise(dtu, DTU_CAUSE_MESSAGE);
    }
    return ERR_NONE;
}

Status dtu_receive_message(Dtu *dtu, const DtuPacket *packet)
{
    bool wants_reply = packet->sender.reply_endpoint != DTU_NO_ENDPOINT;

    return accept_packet(dtu, packet, wants_reply ? MESSAGE_WANTS_REPLY : 0);
}

Status dtu_receive_reply(Dtu *dtu, const DtuPacket *packet)
{
    DtuEndpoint *sender = &dtu->state.endpoints[packet->sender.send_endpoint];

    TRY(accept_packet(dtu, packet, MESSAGE_IS_REPLY));
    if (sender->generation == packet->sender.generation) {
        if (--sender->replies_due == 0) {
            sender->waiting_sets = 0;
        }
        return_credit(&sender->config.send);
    }
    return ERR_NONE;
}
