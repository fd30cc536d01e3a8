/*
 * The scheduler: which VPE gets which PE (thesis 7.4.3, 7.4.4)
 *
 * This is the policy, and switcher.h the mechanism. The highest priority runs,
 * and equals take turns. Each group of PEs has one queue, from which any of
 * them takes its next VPE; that is how VPEs migrate, and how an idle PE steals
 * work. Each PE has a second for the VPEs that are pinned to it.
 *
 * Waking a VPE and switching to it take no longer for more being ready, except
 * that the kernel attends to the more urgent first.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_SCHEDULE_H
#define KERNEL_SCHEDULE_H

#include "objects.h"
#include "switcher.h"

void schedule_init(void);

/* A VPE's life. `home` is NULL unless it is pinned, and `freed` its last PE. */
void schedule_admit(Vpe *vpe, unsigned priority, Pe *home);
void schedule_end(Vpe *vpe);
void schedule_dismiss(Vpe *vpe, Pe *freed);

void schedule_pin(Vpe *vpe, Pe *home);

/*
 * A VPE that another one waits for runs with that one's priority at least. What
 * was lent is not lent on, or VPEs that wait for each other could keep it.
 */
void schedule_inherit(Vpe *vpe, const Vpe *waiter);

/* Takes back all that none of its accessors still lends. */
void schedule_disinherit(Vpe *vpe);

/* Makes a VPE ready if it is blocked. */
void schedule_wake(Vpe *vpe);

/* The same if its context has something to do by now */
void schedule_refresh(Vpe *vpe);

/* After a forwarded command: the sender's PE is the target's, if it is idle. */
void schedule_addressed(Vpe *target, const Vpe *sender);

/* What a PE's DTU reports */
void schedule_idle(Pe *pe);
void schedule_slice_over(Pe *pe);
void schedule_vacated(Pe *pe);

/* VPEs that are ready, and have not been offered a PE yet */
extern ReadyQueue newcomers;

static inline bool schedule_is_pending(void)
{
    return newcomers.priorities != 0 || !list_is_empty(&switcher_due);
}

/* A step looks for a PE for one of the newcomers. */
void schedule_step(void);

#endif
