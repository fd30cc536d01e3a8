/*
 * The pool of frames for anonymous memory and for copies
 *
 * It is one piece of DRAM, taken at the start. A free frame is all zeros.
 *
 * The first frames are "warm": the lowest of them that fit are taken, so that
 * programs take turns on the same few, which the host then keeps at hand.
 * Beyond them, the search goes round the pool, which keeps the runs long.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "servers/pager/frame.h"
#include "skerry/syscall.h"
#include "util/bitmap.h"

/* Of the quota, for the pager's own gates */
#define KEPT_BACK (UINT64_C(1) << 20)

/*
 * The FrameUses of all frames may take this part of the pager's free memory.
 * Their entries in the spaces' tables take as much again.
 */
#define USES_FRACTION 2

#define MIN_POOL_FRAMES 256

#define MAX_WARM_FRAMES 8192
#define WARM_FRACTION 16

MemoryGate frame_pool;
Stock frame_stock = { .kind = STOCK_DRAM, .ratio = PAYER_RATIO };

/*
 * A frame is charged once, to the payer that took it, however many share it.
 * Each names that payer by a number, which is smaller than a pointer.
 */
#define MAX_PAYERS (2 * MAX_INNER_PAYERS)

typedef struct FramePayer {
    Payer *payer;
    uint64_t frames; /* zero if the entry is free */
} FramePayer;

static FramePayer payers[MAX_PAYERS];

typedef union FrameUse {
    struct {
        uint16_t holders;
        uint16_t payer; /* while it has any */
    };
    uint32_t both;
} FrameUse;

static FrameUse *uses;
static uint64_t *taken; /* a bit for each frame that has holders */

static Frame frames_end;
static Frame next_frame;
static Frame warm_end;
static Frame lowest_warm = 1; /* none below it is free */

static uint8_t buffer[FRAMES_BUFFER_SIZE];

static Status largest_pool(uint64_t *frames)
{
    QuotaInfo quota;

    TRY(SYSCALL_QUERY(inspect_quota, &quota, .quota = SEL_QUOTA));

    uint64_t unused = quota.limit.memory - quota.used.memory;
    *frames = min_u64((unused - min_u64(unused, KEPT_BACK)) / PAGE,
                      server_room().memory / USES_FRACTION / sizeof(FrameUse));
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
            warm_end = min_u64(frames / WARM_FRACTION, MAX_WARM_FRAMES);
            next_frame = warm_end;
            frame_stock.total = (frames - 1) * PAGE;
            uses = calloc(frames, sizeof(*uses));
            taken = calloc(BITMAP_WORDS(frames), sizeof(*taken));
            accounts_start(server_room().memory - frames * sizeof(FrameUse) -
                           BITMAP_WORDS(frames) * sizeof(*taken));
            return uses && taken ? ERR_NONE : ERR_NO_MEMORY;
        }
    }
    return ERR_NO_MEMORY;
}

/* A payer may come to have several entries. NULL if all are taken. */
static FramePayer *find_entry(const Payer *payer)
{
    size_t start = (uintptr_t)payer / _Alignof(max_align_t);

    for (size_t i = 0; i < MAX_PAYERS; i++) {
        FramePayer *entry = &payers[(start + i) % MAX_PAYERS];

        if (entry->frames == 0 || entry->payer == payer) {
            return entry;
        }
    }
    return NULL;
}

static bool may_take(const Account *account, size_t count)
{
    return account_may_take(account, &frame_stock, account->frames * PAGE,
                            count * PAGE) &&
           find_entry(account->payer);
}

static void mark_taken(const Account *account, Frame first, size_t count)
{
    FramePayer *entry = find_entry(account->payer);
    FrameUse use = { .holders = 1, .payer = entry - payers };

    for (size_t i = 0; i < count; i++) {
        uses[first + i] = use;
    }
    bitmap_flip(taken, first, count);
    entry->payer = account->payer;
    entry->frames += count;
    payer_charge(entry->payer, &frame_stock, count * PAGE);
}

/* Returns zero if there are not so many in a row. */
static Frame find_warm(size_t count)
{
    lowest_warm = bitmap_find(taken, lowest_warm, warm_end, false);

    Frame first = bitmap_find_room(taken, lowest_warm, warm_end, count);
    return first < warm_end ? first : 0;
}

/* Some frame is free. */
static size_t find_next_run(size_t wanted, Frame *first)
{
    *first = bitmap_find(taken, next_frame, frames_end, false);
    if (*first == frames_end) {
        *first = bitmap_find(taken, 1, frames_end, false);
    }
    next_frame =
        bitmap_find(taken, *first, min_u64(*first + wanted, frames_end), true);
    return next_frame - *first;
}

size_t frames_take(const Account *account, size_t wanted, Frame *first)
{
    while (wanted > 0 && !may_take(account, wanted)) {
        wanted /= 2;
    }
    if (wanted == 0) {
        return 0;
    }
    *first = find_warm(wanted);

    size_t count = *first ? wanted : find_next_run(wanted, first);
    mark_taken(account, *first, count);
    return count;
}

Status frames_copy(Frame to, const Frame *from, size_t count)
{
    for (size_t done = 0, run; done < count; done += run) {
        size_t most = min_u64(count - done, sizeof(buffer) / PAGE);

        for (run = 1; run < most && from[done + run] == from[done] + run;) {
            run++;
        }
        TRY(memory_gate_read(&frame_pool, from[done] * PAGE, buffer,
                             run * PAGE));
        TRY(memory_gate_write(&frame_pool, (to + done) * PAGE, buffer,
                              run * PAGE));
    }
    return ERR_NONE;
}

Status frames_load(Frame first, MemoryGate *memory, uint64_t offset,
                   uint64_t size)
{
    assert(size <= sizeof(buffer));
    TRY(memory_gate_read(memory, offset, buffer, size));
    return memory_gate_write(&frame_pool, first * PAGE, buffer, size);
}

void frame_hold(Frame frame)
{
    uses[frame].holders++;
}

bool frame_is_shared(Frame frame)
{
    return uses[frame].holders > 1;
}

void frames_free(Frame first, size_t count)
{
    FramePayer *entry = &payers[uses[first].payer];
    Status status = memory_gate_clear(&frame_pool, first * PAGE, count * PAGE);

    assert(status == ERR_NONE);
    memset(uses + first, 0, count * sizeof(*uses));
    bitmap_flip(taken, first, count);
    lowest_warm = min_u64(lowest_warm, first);
    entry->frames -= count;
    payer_refund(entry->payer, &frame_stock, count * PAGE);
}

/* How many entries hold frames in a row that are used just like the first */
static size_t count_alike(const Frame *entries, const Frame *end)
{
    const FrameUse *first = &uses[*entries];
    size_t count = 1;

    while (entries + count < end && entries[count] == *entries + count &&
           first[count].both == first->both) {
        count++;
    }
    return count;
}

size_t frames_release(Frame *entries, size_t count)
{
    const Frame *end = entries + count;
    size_t released = 0;

    for (const Frame *entry = entries; entry < end;) {
        if (!*entry) {
            entry++;
        } else if (frame_is_shared(*entry)) {
            uses[*entry++].holders--;
            released++;
        } else {
            size_t run = count_alike(entry, end);

            frames_free(*entry, run);
            entry += run;
            released += run;
        }
    }
    memset(entries, 0, count * sizeof(*entries));
    return released;
}
