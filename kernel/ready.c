/*
 * Queues of VPEs that wait for a PE
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "ready.h"

_Static_assert(PRIORITIES == 32, "one word is the bitmap");

static int64_t tickets_issued;

int64_t ready_ticket_for_front(void)
{
    return -++tickets_issued;
}

int64_t ready_ticket_for_back(void)
{
    return ++tickets_issued;
}

void ready_insert(ReadyQueue *queue, Vpe *vpe)
{
    List *list = &queue->vpes[vpe->turn.priority];
    const Vpe *last = LIST_ELEMENT(list->last, Vpe, turn.in_queue);

    if (last && vpe->turn.ticket < last->turn.ticket) {
        list_prepend(list, &vpe->turn.in_queue);
    } else {
        list_append(list, &vpe->turn.in_queue);
    }
    queue->priorities |= 1U << vpe->turn.priority;
    vpe->turn.queue = queue;
    vpe->turn.state = TURN_READY;
}

void ready_remove(Vpe *vpe)
{
    ReadyQueue *queue = vpe->turn.queue;

    if (queue) {
        link_remove(&vpe->turn.in_queue);
        if (list_is_empty(&queue->vpes[vpe->turn.priority])) {
            queue->priorities &= ~(1U << vpe->turn.priority);
        }
        vpe->turn.queue = NULL;
    }
}
