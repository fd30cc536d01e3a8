/*
 * Where the data and the room are in a pipe's buffer (thesis 4.5.2)
 *
 * The data is one run of bytes, or two when it has wrapped. It wraps early
 * rather than split a write that must stay whole.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PIPE_RING_H
#define PIPE_RING_H

#include "abi/file.h"
#include "util/macros.h"

/*
 * A reader may have read PIPE_CAPACITY bytes without saying so yet, and either
 * end of the buffer may be too short to use.
 */
#define RING_SIZE (UINT64_C(2) * (PIPE_CAPACITY + PIPE_ATOMIC_SIZE))

/* Zeroed memory is an empty ring. */
typedef struct Ring {
    uint64_t read;
    uint64_t write;
    uint64_t end; /* of the first run, if the data has wrapped; or 0 */
} Ring;

typedef struct RingSpan {
    uint64_t start;
    uint64_t size;
} RingSpan;

static inline bool ring_is_wrapped(const Ring *ring)
{
    return ring->end != 0;
}

static inline uint64_t ring_unread(const Ring *ring)
{
    return ring->end + ring->write - ring->read;
}

/* The oldest data, up to PIPE_CAPACITY bytes */
static inline RingSpan ring_data(const Ring *ring)
{
    uint64_t end = ring_is_wrapped(ring) ? ring->end : ring->write;

    return (RingSpan){ ring->read, min_u64(end - ring->read, PIPE_CAPACITY) };
}

static inline void ring_consume(Ring *ring, uint64_t size)
{
    ring->read += size;
    if (ring->read == ring->end) {
        ring->read = 0;
        ring->end = 0;
    }
}

static inline void ring_produce(Ring *ring, uint64_t size)
{
    ring->write += size;
}

bool ring_has_room(const Ring *ring, uint64_t needed);

/* The room that ring_has_room has found. It voids the span given before. */
RingSpan ring_reserve(Ring *ring, uint64_t needed);

#endif
