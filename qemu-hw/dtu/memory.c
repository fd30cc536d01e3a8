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
    config = &dtu->state.endpoints[command->endpoint].config.memory;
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

static Status memory_step(Dtu *dtu, DtuCommand *command)
{
    const EndpointConfig *config =
        &dtu->state.endpoints[command->endpoint].config;
    DtuPacket packet = {
        .type = DTU_PACKET_CLEAR,
        .element = config->element,
        .vpe = config->vpe,
        .address = config->memory.base + command->offset,
        .size = dtu->ops->packet_size(dtu, command->size),
    };

    if (command->opcode == DTU_READ) {
        packet.type = DTU_PACKET_READ;
    } else if (command->opcode == DTU_WRITE) {
        packet.type = DTU_PACKET_WRITE;
        packet.data = dtu->ops->view(dtu, command->address);
    }
    TRY(dtu->ops->transmit(dtu, &packet));
    if (command->opcode == DTU_READ) {
        dtu->ops->store(dtu, command->address, packet.data, packet.size);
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
    if (!dtu_is_local(dtu, packet->address, packet->size)) {
        return ERR_BAD_REMOTE_ADDRESS;
    }
    if (packet->type == DTU_PACKET_READ) {
        packet->data = dtu->ops->view(dtu, packet->address);
    } else if (packet->type == DTU_PACKET_WRITE) {
        dtu->ops->store(dtu, packet->address, packet->data, packet->size);
    } else {
        dtu->ops->clear(dtu, packet->address, packet->size);
    }
    return ERR_NONE;
}
