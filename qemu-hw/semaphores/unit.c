/*
 * The semaphore unit: its lines of waiters, and the packets that it serves
 *
 * An UP gives its unit straight to the first waiter. The value stays zero then,
 * so no later DOWN can overtake that one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "unit.h"
#include "util/macros.h"
#include "util/string.h"

void semaphore_unit_power_on(SemaphoreUnit *unit)
{
    memset(&unit->state, 0, sizeof(unit->state));
}

/* Makes the waiter's neighbours, or its slot, point at these in its place. */
static void link_neighbours(SemaphoreUnitState *state, const UnitWaiter *waiter,
                            unsigned forwards, unsigned backwards)
{
    UnitSlot *slot = &state->slots[waiter->slot];

    *(waiter->previous ? &state->waiters[waiter->previous].next
                       : &slot->first) = forwards;
    *(waiter->next ? &state->waiters[waiter->next].previous : &slot->last) =
        backwards;
}

static void leave_line(SemaphoreUnitState *state, unsigned number)
{
    UnitWaiter *waiter = &state->waiters[number];

    if (waiter->is_in_line) {
        link_neighbours(state, waiter, waiter->next, waiter->previous);
        state->slots[waiter->slot].waiters--;
        *waiter = (UnitWaiter){ 0 };
    }
}

/* An entry is still taken only if a reset has forgotten its command. */
static void join_line(SemaphoreUnitState *state, unsigned number, uint32_t vpe,
                      unsigned slot)
{
    leave_line(state, number);
    state->waiters[number] = (UnitWaiter){
        .vpe = vpe,
        .slot = slot,
        .previous = state->slots[slot].last,
        .is_in_line = true,
    };
    link_neighbours(state, &state->waiters[number], number, number);
    state->slots[slot].waiters++;
}

static void hand_over_place(SemaphoreUnitState *state, unsigned from,
                            unsigned to)
{
    if (from != to && state->waiters[from].is_in_line) {
        leave_line(state, to);
        state->waiters[to] = state->waiters[from];
        state->waiters[from] = (UnitWaiter){ 0 };
        link_neighbours(state, &state->waiters[to], to, to);
    }
}

static unsigned sender_of(const DtuPacket *packet)
{
    return unit_waiter_number(packet->sender.element, packet->set);
}

static Status serve_up(SemaphoreUnit *unit, UnitSlot *slot, DtuPacket *packet)
{
    while (slot->first != NO_WAITER) {
        DtuPacket grant = {
            .type = DTU_PACKET_GRANT,
            .element = (slot->first - 1) / DTU_SETS,
            .set = (slot->first - 1) % DTU_SETS,
            .vpe = unit->state.waiters[slot->first].vpe,
        };

        leave_line(&unit->state, slot->first);
        if (unit->transmit(&grant) == ERR_NONE) {
            packet->value = grant.vpe;
            return ERR_NONE;
        }
    }
    if (slot->value == slot->maximum) {
        return ERR_SEMAPHORE_FULL;
    }
    slot->value++;
    return ERR_NONE;
}

static Status serve_down(SemaphoreUnit *unit, UnitSlot *slot, DtuPacket *packet)
{
    if (slot->value > 0) {
        slot->value--;
    } else if (packet->no_wait) {
        return ERR_WOULD_BLOCK;
    } else {
        join_line(&unit->state, sender_of(packet), packet->sender.vpe,
                  packet->address);
        packet->value = true;
    }
    return ERR_NONE;
}

static Status serve_external(SemaphoreUnit *unit, DtuPacket *packet)
{
    const DtuExternal *request = packet->data;
    const SemaphoreSetting *wanted = &request->semaphore;
    UnitSlot *slot;

    if (!packet->privileged) {
        return ERR_NOT_PRIVILEGED;
    }
    if (wanted->slot >= unit->slot_count) {
        return ERR_BAD_EXTERNAL;
    }
    slot = &unit->state.slots[wanted->slot];
    if (request->opcode == EXTERNAL_GET_SEMAPHORE) {
        packet->value = (uint64_t)slot->waiters << 32 | slot->value;
    } else if (request->opcode == EXTERNAL_SET_SEMAPHORE &&
               slot->waiters == 0 && wanted->value <= wanted->maximum) {
        *slot =
            (UnitSlot){ .value = wanted->value, .maximum = wanted->maximum };
    } else {
        return ERR_BAD_EXTERNAL;
    }
    return ERR_NONE;
}

static Status find_semaphore(SemaphoreUnit *unit, uint64_t number,
                             UnitSlot **slot)
{
    if (number >= unit->slot_count || unit->state.slots[number].maximum == 0) {
        return ERR_BAD_REMOTE_ADDRESS;
    }
    *slot = &unit->state.slots[number];
    return ERR_NONE;
}

Status semaphore_unit_receive(SemaphoreUnit *unit, DtuPacket *packet)
{
    UnitSlot *slot;

    if (unit->slot_count == 0) {
        return ERR_NO_ELEMENT;
    }
    switch (packet->type) {
    case DTU_PACKET_UP:
        TRY(find_semaphore(unit, packet->address, &slot));
        return serve_up(unit, slot, packet);
    case DTU_PACKET_DOWN:
        TRY(find_semaphore(unit, packet->address, &slot));
        return serve_down(unit, slot, packet);
    case DTU_PACKET_WITHDRAW:
        leave_line(&unit->state, sender_of(packet));
        return ERR_NONE;
    case DTU_PACKET_MOVED:
        hand_over_place(&unit->state,
                        unit_waiter_number(packet->value, packet->set),
                        sender_of(packet));
        return ERR_NONE;
    case DTU_PACKET_EXTERNAL:
        return serve_external(unit, packet);
    default:
        return ERR_RECEIVER_CLOSED;
    }
}
