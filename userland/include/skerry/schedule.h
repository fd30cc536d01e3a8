/*
 * Priorities, yielding and gangs, for VPEs that share PEs (thesis 7.4)
 *
 * Each `vpe` is the selector of a VPE's capability: SEL_VPE for the caller, or
 * that of a Vpe. The caller holds a process's only until process_start.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_SCHEDULE_H
#define SKERRY_SCHEDULE_H

#include "abi/syscall.h"

/* What init and the shell give, unless they are told otherwise */
#define PRIORITY_PROGRAM 16
#define PRIORITY_SERVER 28

/* A VPE's PE, priority, state and counts, as they are now */
Status schedule_inspect(Selector vpe, ScheduleInfo *info);

Status schedule_own_priority(unsigned *priority);

/*
 * A VPE begins with its creator's priority. One above the caller's own gives
 * ERR_PRIORITY_TOO_HIGH, so a VPE that lowers itself cannot undo that.
 */
Status schedule_set_priority(Selector vpe, unsigned priority);

/* Lets others of the caller's priority run first, but none of a lower one. */
void schedule_yield(void);

/*
 * Puts `vpe` into the gang of `member`, which may be alone so far. Members are
 * pinned to different PEs, and run at the same time. ERR_GANG_TOO_LARGE says
 * that no PE is left for it.
 */
Status schedule_join_gang(Selector vpe, Selector member);

#endif
