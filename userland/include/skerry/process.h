/*
 * Processes: VPEs that the process server owns (abi/process.h)
 *
 * Create one, prepare its `vpe` as any other with skerry/vpe.h, and start it
 * here. The library uses the session that the parent gave this process, or else
 * opens the service "processes". With neither, calls give ERR_NO_SERVICE.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_PROCESS_H
#define SKERRY_PROCESS_H

#include "abi/process.h"
#include "skerry/request.h"
#include "skerry/vpe.h"

/*
 * Gives a PE and a priority as vpe_create does. The id is vpe->info.id. The
 * process shares the quota of `job`, a process of the caller's that was not yet
 * waited for, or begins a PROCESS_NEW_JOB. What a process creates stays in its
 * own job.
 */
Status process_create(Vpe *vpe, const char *name, uint32_t job,
                      const Placement *placement);

/*
 * The same, with limits for the process and all that it creates, together. They
 * bind in the kernel and in each of the system's servers (docs/containment.md),
 * and so do the job's. UINT64_MAX is no limit of its own. Limits can lie three
 * deep within each other (ERR_QUOTA_TOO_DEEP).
 */
Status process_create_limited(Vpe *vpe, const char *name, uint32_t job,
                              const Placement *placement,
                              const ProcessLimits *limits);

/* Before the start: lets the process create processes itself. */
Status process_give_session(Vpe *vpe);

/*
 * Before either starts: lets a stream accelerator write straight into another's
 * scratchpad (thesis 6.6.2). Load both with STREAM_LINKED for that stream. If
 * the reader ends first, the writer does as by a broken pipe. If the writer
 * fails or is killed, the reader exits with 1.
 */
Status process_link(const Vpe *writer, const Vpe *reader);

/*
 * One of these two follows each process_create. Both give up the caller's
 * capabilities for the VPE, and leave vpe->info. A process that fails to start
 * is discarded. A discarded one leaves no record, and is gone on return.
 */
Status process_start(Vpe *vpe);
void process_discard(Vpe *vpe);

/* As process_start, with performance counters for it and all that it starts */
Status process_start_counted(Vpe *vpe);

/*
 * The sum over those of them that have ended since the last call, each with the
 * descendants that ended before it did
 */
Status process_take_counters(PerfCounters *counters);

/*
 * Signals a process that the caller or one of its descendants created, or one
 * of its family. `flags` are those of KILL. Signal zero only checks that it
 * could.
 */
Status process_kill(uint32_t id, unsigned signal, unsigned flags);

/*
 * False while a process that the caller may signal runs on, as after a signal
 * that it handles. Otherwise a wait for it is short.
 */
bool process_is_ending(uint32_t id);

/*
 * Kills the orphans that descend from a process which the caller created, even
 * once that was waited for. They are gone on return.
 */
Status process_kill_orphans(uint32_t id);

/*
 * Takes the record of a process that the caller started, or of PROCESS_ANY,
 * once it has ended and left its PE. `flags` are those of WAIT. With
 * nothing to wait for, it fails with ERR_NO_PROCESS.
 */
Status process_wait(uint32_t id, unsigned flags, VpeInfo *info);

/* A wait whose request can go to request_wait_any. One may run at a time. */
typedef struct ProcessWait {
    Request request;
    ProcessReply reply;
} ProcessWait;

/* Starts to wait as process_wait does. The ProcessWait must not move then. */
Status process_wait_begin(ProcessWait *wait, uint32_t id);

/*
 * Follows each successful process_wait_begin, and does not block. If no process
 * has ended yet it gives ERR_CANCELLED, and no record is lost.
 */
Status process_wait_end(ProcessWait *wait, VpeInfo *info);

#endif
