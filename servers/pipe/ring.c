/*
 * Finding room in a pipe's ring buffer
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/pipe/ring.h"

static uint64_t ring_room_ahead(const Ring *ring)
{
    return (ring_is_wrapped(ring) ? ring->read : RING_SIZE) - ring->write;
}

bool ring_has_room(const Ring *ring, uint64_t needed)
{
    return ring_room_ahead(ring) >= needed ||
           (!ring_is_wrapped(ring) && ring->read >= needed);
}

RingSpan ring_reserve(Ring *ring, uint64_t needed)
{
    if (ring_unread(ring) == 0) {
        *ring = (Ring){ 0 };
    } else if (ring_room_ahead(ring) < needed) {
        ring->end = ring->write;
        ring->write = 0;
    }
    return (RingSpan){ ring->write, ring_room_ahead(ring) };
}
