/*
 * The pool of frames for anonymous memory and for copies
 *
 * A frame may have several holders, and is cleared when the last has let go.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAGER_FRAME_H
#define PAGER_FRAME_H

#include "servers/pager/account.h"
#include "servers/pager/range.h"
#include "skerry/gate.h"

/* A page of the pool, by number. Zero is none. */
typedef uint32_t Frame;

extern MemoryGate frame_pool;
extern Stock frame_stock; /* in bytes, without frame zero */

Status frames_start(void);

/* Takes up to `wanted` frames in a row, all zeros. Returns how many. */
size_t frames_take(const Account *account, size_t wanted, Frame *first);

/* Both fill frames in a row. */
#define FRAMES_BUFFER_SIZE (16 * PAGE) /* the most for the second */
Status frames_copy(Frame to, const Frame *from, size_t count);
Status frames_load(Frame first, MemoryGate *memory, uint64_t offset,
                   uint64_t size);

/* Gives back frames of one payer that nobody else holds or has mapped. */
void frames_free(Frame first, size_t count);

void frame_hold(Frame frame);
bool frame_is_shared(Frame frame);

/* Empties the entries, and returns how many of them held a frame. */
size_t frames_release(Frame *entries, size_t count);

#endif
