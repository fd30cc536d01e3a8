/*
 * UP and DOWN through a semaphore endpoint
 *
 * A DOWN that finds no unit stands in line at the semaphore unit, and sleeps.
 * It leaves the line by a GRANT, and succeeds, or by a WITHDRAW, which it sends
 * whenever it ends otherwise. Both take effect at once at both ends. So an UP
 * or a DOWN has taken effect if and only if it ends with ERR_NONE.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

static DtuPacket packet_of(Dtu *dtu, const DtuCommand *command,
                           DtuPacketType type)
{
    return (DtuPacket){
        .type = type,
        .element = SEMAPHORE_UNIT_ELEMENT,
        .address = dtu_config_of(dtu, command)->semaphore.slot,
        .set = dtu_set_of(dtu, command),
        .no_wait = command->no_wait,
        .sender = { .vpe = dtu->state.vpe, .element = dtu_own_element(dtu) },
    };
}

static Status semaphore_begin(Dtu *dtu, DtuCommand *command)
{
    unsigned right = command->opcode == DTU_UP ? RIGHT_UP : RIGHT_DOWN;

    TRY(dtu_check_endpoint(dtu, command->endpoint, ENDPOINT_SEMAPHORE,
                           ERR_NO_SEMAPHORE_ENDPOINT));
    if (!(dtu_config_of(dtu, command)->semaphore.rights & right)) {
        return ERR_NO_RIGHT;
    }
    command->peer = SEMAPHORE_UNIT_ELEMENT;
    command->size = 0;
    command->wait_mask = 0;
    return ERR_NONE;
}

static Status semaphore_step(Dtu *dtu, DtuCommand *command)
{
    bool is_up = command->opcode == DTU_UP;
    DtuPacket packet =
        packet_of(dtu, command, is_up ? DTU_PACKET_UP : DTU_PACKET_DOWN);

    TRY(dtu->ops->transmit(dtu, &packet));
    command->is_in_line = !is_up && packet.value;
    return ERR_NONE;
}

const DtuTransfer dtu_semaphore_transfer = {
    .begin = semaphore_begin,
    .step = semaphore_step,
    .is_message = true,
    .is_exact = true,
};

/* It may come before the DTU has learnt that it is to wait. */
Status dtu_receive_grant(Dtu *dtu, const DtuPacket *packet)
{
    DtuCommand *command = &dtu->state.commands[packet->set];

    if (!command->is_in_line) {
        return ERR_RECEIVER_CLOSED;
    }
    command->is_in_line = false;
    if (command->phase == PHASE_SLEEPING) {
        dtu_complete(dtu, command, ERR_NONE);
    }
    return ERR_NONE;
}

void dtu_leave_line(Dtu *dtu, DtuCommand *command)
{
    DtuPacket packet = packet_of(dtu, command, DTU_PACKET_WITHDRAW);

    command->is_in_line = false;
    (void)dtu->ops->transmit(dtu, &packet);
}

void dtu_keep_places_in_line(Dtu *dtu, const Dtu *from)
{
    for (unsigned set = 0; set < DTU_SETS; set++) {
        const DtuCommand *command = &dtu->state.commands[set];

        if (command->is_in_line) {
            DtuPacket packet = packet_of(dtu, command, DTU_PACKET_MOVED);

            packet.value = dtu_own_element(from);
            (void)dtu->ops->transmit(dtu, &packet);
        }
    }
}
