/*
 * The DTU's port on the interconnect
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

static Status serve_packet(Dtu *dtu, DtuPacket *packet)
{
    if (packet->type == DTU_PACKET_EXTERNAL) {
        return dtu_receive_external(dtu, packet);
    }
    if (packet->type == DTU_PACKET_RESUME) {
        dtu_receive_resume(dtu, packet);
        return ERR_NONE;
    }
    /* A channel leads to a VPE, not to whoever has its PE (thesis 7.4.1). */
    if (packet->vpe != dtu->state.vpe) {
        return ERR_WRONG_VPE;
    }
    switch (packet->type) {
    case DTU_PACKET_MESSAGE:
        return dtu_receive_message(dtu, packet);
    case DTU_PACKET_REPLY:
        return dtu_receive_reply(dtu, packet);
    case DTU_PACKET_READ:
    case DTU_PACKET_WRITE:
    case DTU_PACKET_CLEAR:
        return dtu_receive_access(dtu, packet);
    case DTU_PACKET_GRANT:
        return dtu_receive_grant(dtu, packet);
    default:
        return ERR_RECEIVER_CLOSED;
    }
}

Status dtu_receive(Dtu *dtu, DtuPacket *packet)
{
    Status status;

    if (packet->type == DTU_PACKET_ATTENTION) {
        dtu_set_attention(dtu, packet->sender.element, packet->value);
        return ERR_NONE;
    }
    status = serve_packet(dtu, packet);

    /* Only these can give it something to do later. */
    if (dtu->state.alarm != DTU_NEVER || dtu_watches_cu(dtu) || dtu->has_mmu ||
        (packet->type == DTU_PACKET_EXTERNAL && dtu->state.supervision.is_on)) {
        dtu_update_alarm(dtu);
    }
    return status;
}
