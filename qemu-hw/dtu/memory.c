/*
 * READ, WRITE and CLEAR through a memory endpoint, at both ends (thesis 3.4.2)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

static Status memory_begin(Dtu *dtu, DtuCommand *command)
{
    const MemoryConfig *config;

    TRY(dtu_check_endpoint(dtu, command->endpoint, ENDPOINT_MEMORY,
                           ERR_NO_MEMORY_ENDPOINT));
    config = &dtu_config_of(dtu, command)->memory;
    command->peer = dtu_config_of(dtu, command)->element;
    if (command->opcode == DTU_READ && !(config->rights & RIGHT_READ)) {
        return ERR_NOT_READABLE;
    }
    if (command->opcode != DTU_READ && !(config->rights & RIGHT_WRITE)) {
        return ERR_NOT_WRITABLE;
    }
    if (!range_fits(command->offset, command->size, config->size)) {
        return ERR_OUT_OF_BOUNDS;
    }
    if (command->opcode != DTU_CLEAR &&
        !dtu_is_local(dtu, command->address, command->size)) {
        return ERR_BAD_LOCAL_ADDRESS;
    }
    return ERR_NONE;
}

static Status transmit_access(Dtu *dtu, DtuCommand *command, DtuPacket *packet)
{
    Status status = dtu_dispatch(dtu, command, packet);

    if (status == ERR_BUSY) {
        command->missed_at =
            command->parked_for ? DTU_NO_ELEMENT : packet->element;
        command->missed = miss_request(
            packet->address,
            miss_flags(packet->type != DTU_PACKET_READ, packet->no_fault));
    }
    return status;
}

static Status memory_step(Dtu *dtu, DtuCommand *command)
{
    const EndpointConfig *config = dtu_config_of(dtu, command);
    DtuSpan local = { command->address,
                      dtu->ops->packet_size(dtu, command->size) };
    DtuPacket packet = {
        .type = DTU_PACKET_CLEAR,
        .element = config->element,
        .vpe = config->vpe,
        .no_fault = command->no_fault,
        .address = config->memory.base + command->offset,
        .sender.element = dtu->element,
    };

    if (command->opcode != DTU_CLEAR) {
        TRY(dtu_translate_for(dtu, command, &local,
                              command->opcode == DTU_READ));
        packet.type =
            command->opcode == DTU_READ ? DTU_PACKET_READ : DTU_PACKET_WRITE;
        packet.data = dtu->ops->view(dtu, local.address);
    }
    packet.size = local.size;
    TRY(transmit_access(dtu, command, &packet));
    if (command->opcode == DTU_READ) {
        dtu->ops->store(dtu, local.address, packet.data, packet.size);
        DTU_COUNT(dtu, bytes_read, packet.size);
    } else if (command->opcode == DTU_WRITE) {
        DTU_COUNT(dtu, bytes_written, packet.size);
    }

    command->address += packet.size;
    command->offset += packet.size;
    command->size -= packet.size;
    return ERR_NONE;
}

const DtuTransfer dtu_memory_transfer = {
    .begin = memory_begin,
    .step = memory_step,
};

Status dtu_receive_access(Dtu *dtu, DtuPacket *packet)
{
    unsigned flags =
        miss_flags(packet->type != DTU_PACKET_READ, packet->no_fault);
    DtuSpan span = { packet->address, packet->size };
    Status status = ERR_BAD_LOCAL_ADDRESS;

    if (dtu_is_local(dtu, span.address, span.size)) {
        status = dtu_translate(dtu, &span, flags,
                               packet->relayed ? DTU_NO_ELEMENT
                                               : packet->sender.element);
    }
    if (status != ERR_NONE) {
        return status == ERR_BUSY ? ERR_BUSY : ERR_BAD_REMOTE_ADDRESS;
    }
    packet->size = span.size;
    if (packet->type == DTU_PACKET_READ) {
        packet->data = dtu->ops->view(dtu, span.address);
    } else if (packet->type == DTU_PACKET_WRITE) {
        dtu->ops->store(dtu, span.address, packet->data, span.size);
    } else {
        dtu->ops->clear(dtu, span.address, span.size);
    }
    return ERR_NONE;
}
