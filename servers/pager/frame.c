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

#include "servers/pager/pager.h"
#include "util/bitmap.h"

/* Of the quota, for the pager's own gates */
#define KEPT_BACK (UINT64_C(1) << 20)

/*
 * What is noted of each frame may take this part of the pager's free memory.
 * Its entry in a space's table takes as much again.
 */
#define COUNTS_FRACTION 2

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
static uint16_t *payer_numbers;

static uint16_t *holders;
#define COUNTS_SIZE (sizeof(*holders) + sizeof(*payer_numbers))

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
                      server_room().memory / COUNTS_FRACTION / COUNTS_SIZE);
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
            holders = calloc(frames, sizeof(*holders));
            payer_numbers = calloc(frames, sizeof(*payer_numbers));
            taken = calloc(BITMAP_WORDS(frames), sizeof(*taken));
            accounts_start(server_room().memory - frames * COUNTS_SIZE -
                           BITMAP_WORDS(frames) * sizeof(*taken));
            return holders && payer_numbers && taken ? ERR_NONE : ERR_NO_MEMORY;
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

    for (size_t i = 0; i < count; i++) {
        holders[first + i] = 1;
        payer_numbers[first + i] = entry - payers;
    }
    bitmap_flip(taken, first, count);
    entry->payer = account->payer;
    entry->frames += count;
    payer_charge(entry->payer, &frame_stock, count * PAGE);
}

static void refund(Frame first, size_t count)
{
    const uint16_t *numbers = payer_numbers + first;

    for (size_t start = 0, end = 0; start < count; start = end) {
        FramePayer *entry = &payers[numbers[start]];

        while (end < count && numbers[end] == numbers[start]) {
            end++;
        }
        entry->frames -= end - start;
        payer_refund(entry->payer, &frame_stock, (end - start) * PAGE);
    }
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

Status frames_load(Frame first, size_t count, MemoryGate *memory,
                   uint64_t offset, uint64_t size)
{
    assert(count * PAGE <= sizeof(buffer));
    memset(buffer + size, 0, count * PAGE - size);
    TRY(memory_gate_read(memory, offset, buffer, size));
    return memory_gate_write(&frame_pool, first * PAGE, buffer, count * PAGE);
}

void frame_hold(Frame frame)
{
    holders[frame]++;
}

bool frame_is_shared(Frame frame)
{
    return holders[frame] > 1;
}

/* For frames that have no holders left */
static void give_back(Frame first, size_t count)
{
    if (count == 0) {
        return;
    }

    Status status = memory_gate_clear(&frame_pool, first * PAGE, count * PAGE);
    assert(status == ERR_NONE);
    bitmap_flip(taken, first, count);
    lowest_warm = min_u64(lowest_warm, first);
    refund(first, count);
}

void frames_free(Frame first, size_t count)
{
    memset(holders + first, 0, count * sizeof(*holders));
    give_back(first, count);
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
            give_back(first, run);
            first = frame;
            run = 0;
        }
        run++;
    }
    give_back(first, run);
    return released;
}
