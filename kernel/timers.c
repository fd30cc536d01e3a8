/*
 * The times at which blocked VPEs wake, in a binary heap
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "panic.h"
#include "pool.h"
#include "timers.h"

#define NEVER UINT64_MAX

/* From position 1 on. The children of n are at 2n and 2n + 1. */
static Vpe *heap[KERNEL_MAX_VPES + 1];
static unsigned count;

/* It may be too early, for a timer that was cancelled since. */
static uint64_t alert;

void timers_init(void)
{
    count = 0;
    alert = NEVER;
}

static uint64_t time_at(size_t position)
{
    ASSERT(heap[position]);
    return heap[position]->turn.wake_at;
}

static void put(Vpe *vpe, size_t position)
{
    heap[position] = vpe;
    vpe->turn.timer_position = position;
}

/* Fills a gap in the heap with the VPE, or with others to make room for it. */
static void sift(Vpe *vpe, size_t gap)
{
    while (gap > 1 && time_at(gap / 2) > vpe->turn.wake_at) {
        put(heap[gap / 2], gap);
        gap /= 2;
    }
    for (size_t child; (child = 2 * gap) <= count; gap = child) {
        child += child < count && time_at(child + 1) < time_at(child);
        if (time_at(child) >= vpe->turn.wake_at) {
            break;
        }
        put(heap[child], gap);
    }
    put(vpe, gap);
}

static void keep_alert_in_time(void)
{
    if (count > 0 && time_at(1) < alert) {
        alert = time_at(1);
        dtu_set_alert(alert);
    }
}

void timer_set(Vpe *vpe, uint64_t when)
{
    timer_cancel(vpe);
    if (when != NEVER) {
        vpe->turn.wake_at = when;
        sift(vpe, ++count);
        keep_alert_in_time();
    }
}

void timer_cancel(Vpe *vpe)
{
    unsigned gap = vpe->turn.timer_position;

    if (gap != 0) {
        Vpe *last = heap[count--];

        if (last != vpe) {
            sift(last, gap);
        }
        vpe->turn.timer_position = 0;
    }
}

Vpe *timers_take_due(void)
{
    Vpe *due = count > 0 && time_at(1) <= dtu_now() ? heap[1] : NULL;

    if (due) {
        timer_cancel(due);
    }
    alert = NEVER;
    keep_alert_in_time();
    return due;
}
