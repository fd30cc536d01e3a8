/*
 * The times at which blocked VPEs wake, in a binary heap
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "pool.h"
#include "timers.h"

#define NEVER UINT64_MAX

static HeapEntry *entries[KERNEL_MAX_VPES + 1];
static Heap heap;

/* It may be too early, for a timer that was cancelled since. */
static uint64_t alert;

void timers_init(void)
{
    heap = (Heap){ entries, 0 };
    alert = NEVER;
}

static void keep_alert_in_time(void)
{
    const HeapEntry *first = heap_top(&heap);

    if (first && first->time < alert) {
        alert = first->time;
        dtu_set_alert(alert);
    }
}

void timer_set(Vpe *vpe, uint64_t when)
{
    timer_cancel(vpe);
    if (when != NEVER) {
        heap_add(&heap, &vpe->turn.timer, when);
        keep_alert_in_time();
    }
}

void timer_cancel(Vpe *vpe)
{
    heap_remove(&heap, &vpe->turn.timer);
}

Vpe *timers_take_due(void)
{
    HeapEntry *first = heap_top(&heap);
    Vpe *due = first && first->time <= dtu_now()
                   ? CONTAINER_OF(first, Vpe, turn.timer)
                   : NULL;

    if (due) {
        timer_cancel(due);
    }
    alert = NEVER;
    keep_alert_in_time();
    return due;
}
