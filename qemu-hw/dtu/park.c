/*
 * Commands whose target is not on its PE (thesis 7.4.1, 7.4.2)
 *
 * A supervised DTU does not fail such a command. It keeps it in progress, with
 * its credit taken, and reports it. The supervisor answers with the element
 * where the target is now, and the same command goes on there. So there is
 * nothing to forward but what the DTU has checked and paid for, and nothing
 * arrives twice.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

void dtu_park(Dtu *dtu, DtuCommand *command, uint32_t vpe)
{
    command->parked_for = vpe;
    command->missed_at = DTU_NO_ELEMENT;
    if (!command->route) {
        dtu_report(dtu, DTU_EVENT_PARKED);
    }
}

/* The supervisor may be helping the command along, and has to know its end. */
void dtu_unpark(Dtu *dtu, DtuCommand *command)
{
    command->parked_for = VPE_ID_NONE;
    dtu_report(dtu, DTU_EVENT_PARKED);
}

/* Sends one of a command's packets. */
Status dtu_dispatch(Dtu *dtu, DtuCommand *command, DtuPacket *packet)
{
    Status status;

    if (command->route) {
        packet->element = command->route;
        packet->relayed = true;
    }
    status = dtu->ops->transmit(dtu, packet);
    if (status == (command->route ? ERR_BUSY : ERR_WRONG_VPE) &&
        dtu->state.supervision.is_on && packet->vpe != VPE_ID_NONE) {
        dtu_park(dtu, command, packet->vpe);
        return ERR_BUSY;
    }
    return status;
}

static bool is_access(const DtuCommand *command)
{
    return command->opcode == DTU_READ || command->opcode == DTU_WRITE ||
           command->opcode == DTU_CLEAR;
}

/* The endpoint follows a target that has migrated, but never into a context. */
static void learn_route(Dtu *dtu, const DtuCommand *command, unsigned element)
{
    EndpointConfig *config = dtu_config_of(dtu, command);

    if (element < DTU_FIRST_CONTEXT && config->type != ENDPOINT_RECEIVE) {
        config->element = element;
    }
}

Status external_relay(Dtu *dtu, const DtuExternal *request, DtuPacket *packet)
{
    const DtuRelay *relay = &request->relay;
    DtuCommand *command;

    if (relay->set >= DTU_SETS || relay->vpe == VPE_ID_NONE ||
        relay->element == packet->sender.element || relay->element == 0) {
        return ERR_BAD_EXTERNAL;
    }
    command = &dtu->state.commands[relay->set];
    if (command->parked_for != relay->vpe) {
        return ERR_NONE;
    }
    if (relay->element == DTU_NO_ELEMENT) {
        command->parked_for = VPE_ID_NONE;
        dtu_fail_transfer(dtu, command, ERR_WRONG_VPE);
        return ERR_NONE;
    }
    learn_route(dtu, command, relay->element);
    command->miss_failed =
        is_access(command) && command->missed == relay->refused;
    command->route = relay->element;
    dtu_rush(dtu, command);
    command->route = 0;
    packet->value = command->parked_for != VPE_ID_NONE;
    return ERR_NONE;
}
