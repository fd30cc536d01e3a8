/*
 * Queues of VPEs that wait for a PE
 *
 * There is a list for each priority, and a bitmap of those that are not empty,
 * so making a VPE ready and choosing one take the same few instructions however
 * many there are.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_READY_H
#define KERNEL_READY_H

#include "objects.h"

/* Tickets say where a VPE stands among its equals, also across queues. */
int64_t ready_ticket_for_front(void);
int64_t ready_ticket_for_back(void);

/*
 * A list is in the order of its tickets. Only a VPE that brings an old one
 * along, from another priority or queue, has to look for its place.
 */
void ready_insert(ReadyQueue *queue, Vpe *vpe);

/* Takes it out of the queue that it is in, if any. */
void ready_remove(Vpe *vpe);

/* NULL if the queue is empty */
static inline Vpe *ready_first(const ReadyQueue *queue)
{
    unsigned highest;

    if (!queue->priorities) {
        return NULL;
    }
    highest = PRIORITY_HIGHEST - __builtin_clz(queue->priorities);
    return CONTAINER_OF(queue->vpes[highest].first, Vpe, turn.in_queue);
}

/* The one of two that should run first. Either may be NULL. */
static inline Vpe *ready_better(Vpe *one, Vpe *other)
{
    if (!one || !other) {
        return one ?: other;
    }
    if (one->turn.priority != other->turn.priority) {
        return one->turn.priority > other->turn.priority ? one : other;
    }
    return one->turn.ticket < other->turn.ticket ? one : other;
}

#endif
