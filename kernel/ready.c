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

static int64_t ticket_at(const Link *link)
{
    return LIST_ELEMENT(link, Vpe, turn.in_queue)->turn.ticket;
}

/* From both ends at once, since a new ticket belongs at one of them. */
static Link *last_ahead_of(const List *list, int64_t ticket)
{
    Link *back = list->last;

    for (Link *front = list->first; back && ticket_at(back) > ticket;
         front = front->next, back = back->previous) {
        if (ticket_at(front) > ticket) {
            return front->previous;
        }
    }
    return back;
}

void ready_insert(ReadyQueue *queue, Vpe *vpe)
{
    List *list = &queue->vpes[vpe->turn.priority];

    list_insert_after(list, last_ahead_of(list, vpe->turn.ticket),
                      &vpe->turn.in_queue);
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
