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

uint64_t ring_unread(const Ring *ring);

/* The oldest data, up to PIPE_CAPACITY bytes */
RingSpan ring_data(const Ring *ring);
void ring_consume(Ring *ring, uint64_t size);

bool ring_has_room(const Ring *ring, uint64_t needed);

/* The room that ring_has_room has found. It voids the span given before. */
RingSpan ring_reserve(Ring *ring, uint64_t needed);
void ring_produce(Ring *ring, uint64_t size);

#endif
