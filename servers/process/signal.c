/*
 * Signals: who may send one to whom, and what becomes of it
 *
 * A signal that the receiver handles is kept for it. Any other does here what
 * it does by default in Linux, so it needs no help from the receiver. All the
 * receivers of one request get it at once, so that none can fork to escape.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>

#include "servers/process/table.h"
#include "skerry/syscall.h"
#include "util/signals.h"

static bool may_signal(const Keeper *keeper, const Process *process)
{
    return process->family == keeper->family ||
           table_line_below(process, keeper) != 0;
}

static bool has_ended(const Process *process)
{
    return process->info.state == VPE_DEAD || process->killed;
}

void signal_announce(const Process *process)
{
    if (process->signals.kept && process->info.state == VPE_RUNNING) {
        /* It may have ended just now. */
        (void)SYSCALL(interrupt_vpe, .vpe = process->caps);
    }
}

static void keep(Process *process, unsigned signal, uint32_t sender,
                 const VpeExit *child_exit)
{
    Signals *signals = &process->signals;

    if (signals->kept & SIGNAL_BIT(signal)) {
        return;
    }
    signals->kept |= SIGNAL_BIT(signal);
    signals->senders[signal - 1] = sender;
    if (child_exit) {
        signals->child_exit = *child_exit;
    }
    signal_announce(process);
}

static Status deliver(Process *process, unsigned signal, uint32_t sender)
{
    if (signal == 0 || has_ended(process)) {
        return ERR_NONE;
    }
    if (process->signals.handled & SIGNAL_BIT(signal)) {
        keep(process, signal, sender, NULL);
    } else if (STOPS_BY_DEFAULT & SIGNAL_BIT(signal)) {
        return ERR_NOT_SUPPORTED;
    } else if (!(IGNORED_BY_DEFAULT & SIGNAL_BIT(signal))) {
        process->killed = true;
        /* It may have ended by itself just now. */
        (void)SYSCALL(kill_vpe, .vpe = process->caps, .code = signal);
    }
    return ERR_NONE;
}

/* Orphans count too, which the root's own keeper has adopted by now. */
static bool descends_from(const Process *process, const Process *root)
{
    if (root->session && table_line_below(process, root->session->state)) {
        return true;
    }
    return !root->adopted &&
           table_line_below(process, root->keeper) == root->info.id;
}

/* Whom a KILL is for: those that pass each test which is not zero */
typedef struct Receivers {
    Process *root;
    bool with_descendants;
    uint32_t group;
    const Process *spared;
} Receivers;

static bool is_among(const Process *process, const Receivers *receivers)
{
    const Process *root = receivers->root;

    if (process == receivers->spared ||
        (receivers->group && process->group != receivers->group)) {
        return false;
    }
    return !root || process == root ||
           (receivers->with_descendants && descends_from(process, root));
}

static Status decode_receivers(const Keeper *keeper,
                               const ProcessRequest *request,
                               Receivers *receivers)
{
    *receivers = (Receivers){ 0 };
    if (request->flags & PROCESS_EVERYONE) {
        receivers->spared = keeper->process;
        return ERR_NONE;
    }
    if (request->flags & PROCESS_GROUP) {
        receivers->group = group_named(keeper, request->id);
        return receivers->group ? ERR_NONE : ERR_NO_PROCESS;
    }
    receivers->root = table_find(request->id);
    if (!table_is_visible(receivers->root, keeper)) {
        return ERR_NO_PROCESS;
    }
    receivers->with_descendants = request->flags & PROCESS_DESCENDANTS;
    if (request->flags & PROCESS_FOREGROUND) {
        receivers->group = group_in_foreground(receivers->root);
    }
    return may_signal(keeper, receivers->root) ? ERR_NONE : ERR_NOT_PERMITTED;
}

static Status send_if_permitted(const Keeper *keeper, Process *process,
                                unsigned signal)
{
    uint32_t sender = keeper->process ? keeper->process->info.id : 0;

    return may_signal(keeper, process) ? deliver(process, signal, sender)
                                       : ERR_NOT_PERMITTED;
}

/*
 * As in Linux, it succeeds if it does for any one of the receivers. The
 * youngest goes first, or a pipe's reader could take the signal for the end of
 * its input.
 */
static Status send_to_each(const Keeper *keeper, const Receivers *receivers,
                           unsigned signal)
{
    Status status = ERR_NO_PROCESS;

    for (Link *link = processes.last; link; link = link->previous) {
        Process *process = LIST_ELEMENT(link, Process, link);

        if (is_among(process, receivers) && table_is_visible(process, keeper)) {
            Status result = send_if_permitted(keeper, process, signal);

            status = status == ERR_NONE ? status : result;
        }
    }
    return status;
}

Status signal_send(const Keeper *keeper, const ProcessRequest *request,
                   uint32_t *survives)
{
    Status status = ERR_NO_PROCESS;
    Receivers receivers;

    if (request->value > PROCESS_MAX_SIGNAL) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(decode_receivers(keeper, request, &receivers));

    if (!receivers.root || receivers.with_descendants) {
        status = send_to_each(keeper, &receivers, request->value);
    } else if (is_among(receivers.root, &receivers)) {
        status = send_if_permitted(keeper, receivers.root, request->value);
    }
    *survives = receivers.root && !has_ended(receivers.root);
    return status;
}

static Process *first_orphan(const Keeper *keeper, uint32_t line)
{
    LIST_FOR_EACH (process, &keeper->orphans, Process, in_keeper) {
        if (process->line == line) {
            return process;
        }
    }
    return NULL;
}

/* All are stopped first, so that none sees the others go and complains. */
void signal_kill_orphans(const Keeper *keeper, uint32_t line)
{
    const Process *founder = table_find(line);
    Process *orphan;

    if (line == 0 || (founder && founder->info.state != VPE_DEAD)) {
        return;
    }
    FOR_EACH_PROCESS (process) {
        if (table_line_below(process, keeper) == line) {
            (void)deliver(process, SIGKILL, 0);
        }
    }
    while ((orphan = first_orphan(keeper, line))) {
        table_remove(orphan);
    }
}

void signal_kill_job(const Job *job)
{
    FOR_EACH_PROCESS (process) {
        if (job_is_within(process->job, job)) {
            (void)deliver(process, SIGKILL, 0);
        }
    }
}

void signal_child_end(const Process *child)
{
    Process *parent = child->keeper->process;

    if (parent && (parent->signals.handled & SIGNAL_BIT(SIGCHLD))) {
        keep(parent, SIGCHLD, child->info.id, &child->info.exit);
    }
}

ProcessSignal signal_take(Process *process, uint64_t handled)
{
    Signals *signals = &process->signals;
    ProcessSignal taken = { 0 };

    signals->handled = handled & ~UNCHANGEABLE_SIGNALS;
    if (signals->kept) {
        taken.signal = __builtin_ctzll(signals->kept) + 1;
        taken.sender = signals->senders[taken.signal - 1];
        signals->kept &= signals->kept - 1;
        taken.has_more = signals->kept != 0;
    }
    if (taken.signal == SIGCHLD) {
        taken.is_child_end = signals->child_exit.cause != EXIT_CAUSE_NONE;
        taken.exit = signals->child_exit;
        signals->child_exit = (VpeExit){ 0 };
    }
    return taken;
}
