/*
 * The pool of frames for anonymous memory and for copies
 *
 * It is one piece of DRAM, taken at the start. A free frame is all zeros, and
 * costs the host nothing. The search for one goes round the pool, which keeps
 * the runs long.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "servers/pager/pager.h"

/* Of the quota, for the pager's own gates */
#define KEPT_BACK (UINT64_C(1) << 20)

/* The counts may take this part of the pager's own memory. */
#define COUNTS_FRACTION 4

#define MIN_POOL_FRAMES 256

MemoryGate frame_pool;
Stock frame_stock;

static uint16_t *holders;
static Frame frames_end;
static Frame next_frame = 1;

static Status largest_pool(uint64_t *frames)
{
    const HelperPage *helper = (const HelperPage *)LAYOUT_HELPER_PAGE;
    QuotaInfo quota;

    TRY(SYSCALL_QUERY(inspect_quota, &quota, .quota = SEL_QUOTA));

    uint64_t unused = quota.limit.memory - quota.used.memory;
    *frames = min_u64((unused - min_u64(unused, KEPT_BACK)) / PAGE,
                      (helper->memory_size - LAYOUT_PROGRAM) / COUNTS_FRACTION /
                          sizeof(*holders));
    return ERR_NONE;
}

/* The DRAM may have no single piece as large as the quota. */
Status frames_start(void)
{
    uint64_t frames;

    TRY(largest_pool(&frames));
    for (; frames >= MIN_POOL_FRAMES; frames -= frames / 16) {
        if (memory_gate_create(&frame_pool, frames * PAGE, RIGHTS_MEMORY) ==
            ERR_NONE) {
            frames_end = frames;
            frame_stock.total = frames - 1;
            holders = calloc(frames, sizeof(*holders));
            return holders ? ERR_NONE : ERR_NO_MEMORY;
        }
    }
    return ERR_NO_MEMORY;
}

size_t frames_take(const Account *account, size_t wanted, Frame *first)
{
    size_t count = 0;

    while (wanted > 0 && !stock_allows(&frame_stock, account->frames, wanted)) {
        wanted /= 2;
    }
    if (wanted == 0) {
        return 0;
    }
    while (next_frame == frames_end || holders[next_frame] > 0) {
        next_frame = next_frame == frames_end ? 1 : next_frame + 1;
    }
    *first = next_frame;
    while (count < wanted && next_frame < frames_end &&
           holders[next_frame] == 0) {
        holders[next_frame++] = 1;
        count++;
    }
    frame_stock.used += count;
    return count;
}

void frame_hold(Frame frame)
{
    holders[frame]++;
}

bool frame_is_shared(Frame frame)
{
    return holders[frame] > 1;
}

void frames_free(Frame first, size_t count)
{
    if (count > 0) {
        Status status =
            memory_gate_clear(&frame_pool, first * PAGE, count * PAGE);

        assert(status == ERR_NONE);
        memset(holders + first, 0, count * sizeof(*holders));
        frame_stock.used -= count;
    }
}

size_t frames_release(Frame *entries, size_t count)
{
    size_t released = 0;
    size_t run = 0;
    Frame first = 0;

    for (Frame *entry = entries; entry < entries + count; entry++) {
        Frame frame = *entry;

        if (!frame) {
            continue;
        }
        *entry = 0;
        released++;
        if (--holders[frame] > 0) {
            continue;
        }
        if (frame != first + run) {
            frames_free(first, run);
            first = frame;
            run = 0;
        }
        run++;
    }
    frames_free(first, run);
    return released;
}
