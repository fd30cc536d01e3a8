/*
 * A process's life, from its creation until its record is taken
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/process/table.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "skerry/capability.h"
#include "skerry/schedule.h"
#include "skerry/vpe.h"

static List processes;

Process *table_find(uint32_t id)
{
    LIST_FOR_EACH (process, &processes, Process, link) {
        if (process->info.id == id) {
            return process;
        }
    }
    return NULL;
}

static bool is_child(const Process *process, const Keeper *keeper)
{
    return process->keeper == keeper && !process->adopted;
}

Status table_find_child(const Keeper *keeper, uint32_t id, Process **process)
{
    *process = table_find(id);
    return *process && is_child(*process, keeper) ? ERR_NONE : ERR_NO_PROCESS;
}

Status table_find_ended(const Keeper *keeper, uint32_t id, Process **process)
{
    Status status = ERR_NO_PROCESS;

    LIST_FOR_EACH (child, &processes, Process, link) {
        if (!is_child(child, keeper) ||
            (id != PROCESS_ANY && id != child->info.id)) {
            continue;
        }
        if (child->info.state == VPE_DEAD) {
            *process = child;
            return ERR_NONE;
        }
        if (child->info.state == VPE_RUNNING) {
            status = ERR_WOULD_BLOCK;
        }
    }
    return status;
}

static Status join_job(const Keeper *keeper, uint32_t member_id, Job **job)
{
    Process *member = keeper->process;

    if (!member && member_id != PROCESS_NEW_JOB) {
        TRY(table_find_child(keeper, member_id, &member));
    }
    *job = member ? member->job : NULL;
    return job_join(job);
}

/* A new VPE has our priority, and its creator must not gain that. */
static Status give_creators_priority(const Process *process)
{
    ScheduleInfo creator;
    Selector service;
    Status status;

    TRY(grant_find(PROCESS_SERVICE, &service));
    TRY(SYSCALL_QUERY(inspect_client, &creator, .service = service));
    status = schedule_set_priority(process->caps, creator.priority);

    /* For a creator above us, ours is the most that we can give. */
    return status == ERR_PRIORITY_TOO_HIGH ? ERR_NONE : status;
}

static Status create_vpe(Process *process, const ProcessCreateRequest *request)
{
    SyscallData data = {
        .request = request->name,
        .request_size = strnlen(request->name, VPE_NAME_SIZE - 1),
        .reply = &process->info,
        .reply_capacity = sizeof(process->info),
    };

    TRY(selector_allocate(PROCESS_SELECTORS, &process->caps));
    TRY(SYSCALL_WITH(create_vpe, &data, .destination = process->caps,
                     .memory_destination = process->caps + 1,
                     .quota = process->job->quota, .kinds = request->kinds,
                     .group = request->group, .pe = request->pe));
    return give_creators_priority(process);
}

Status table_create(Keeper *keeper, const ProcessCreateRequest *request,
                    Process **created)
{
    Process *process;
    Job *job;
    Status status;

    TRY(join_job(keeper, request->job, &job));
    process = calloc(1, sizeof(*process));
    if (!process) {
        job_leave(job);
        return ERR_NO_MEMORY;
    }
    process->job = job;
    process->keeper = keeper;
    list_append(&processes, &process->link);

    status = create_vpe(process, request);
    if (status != ERR_NONE) {
        table_remove(process);
        return status;
    }
    *created = process;
    return ERR_NONE;
}

Status table_map_flat(const Process *process)
{
    if (process->info.kind != PE_PAGED) {
        return ERR_NOT_PAGED;
    }
    return vpe_map_flat(process->caps, process->info.memory_size,
                        process->caps + PROCESS_CAPS);
}

Status table_start(Process *process, uint64_t entry)
{
    /* A request that was under way must not outlive the kill of its sender. */
    if (process->keeper->process && process->keeper->process->killed) {
        return ERR_VPE_DEAD;
    }
    TRY(server_watch(process->caps, process->info.id));
    TRY(SYSCALL(start_vpe, .vpe = process->caps, .entry = entry));
    process->info.state = VPE_RUNNING;
    return ERR_NONE;
}

static const Process *parent_of(const Process *process)
{
    return process->keeper ? process->keeper->process : NULL;
}

static bool is_below(const Process *process, const Keeper *keeper)
{
    for (; process; process = parent_of(process)) {
        if (process->keeper == keeper) {
            return true;
        }
    }
    return false;
}

static void kill_one(Process *process, unsigned signal)
{
    if (process->info.state != VPE_DEAD && !process->killed) {
        process->killed = true;
        /* It may have ended by itself just now. */
        (void)SYSCALL(kill_vpe, .vpe = process->caps, .code = signal);
    }
}

/* No process has handlers, so a signal does what it does by default in Linux.
 */
static bool is_ignored(unsigned signal)
{
    return signal == 0 || signal == SIGCHLD || signal == SIGCONT ||
           signal == SIGURG || signal == SIGWINCH;
}

static bool is_stop(unsigned signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN ||
           signal == SIGTTOU;
}

Status table_kill(const Keeper *keeper, uint32_t id, unsigned signal,
                  bool descendants)
{
    Process *target = table_find(id);

    if (!target) {
        return ERR_NO_PROCESS;
    }
    if (!is_below(target, keeper)) {
        return ERR_NOT_PERMITTED;
    }
    if (is_ignored(signal) || is_stop(signal)) {
        return is_stop(signal) ? ERR_NOT_SUPPORTED : ERR_NONE;
    }
    kill_one(target, signal);
    if (descendants && target->session) {
        LIST_FOR_EACH (process, &processes, Process, link) {
            if (is_below(process, target->session->state)) {
                kill_one(process, signal);
            }
        }
    }
    return ERR_NONE;
}

void table_bury(Process *process, const VpeExit *exit)
{
    ScheduleInfo schedule;

    /* It may have migrated. */
    if (process->info.state == VPE_RUNNING &&
        schedule_inspect(process->caps, &schedule) == ERR_NONE) {
        process->info.pe = schedule.pe;
    }
    process->info.state = VPE_DEAD;
    process->info.exit = *exit;
    selector_free(process->caps, PROCESS_SELECTORS);
    process->caps = 0;
    if (process->session) {
        server_disconnect(process->session);
    }
}

void table_remove(Process *process)
{
    table_bury(process, &process->info.exit);
    link_remove(&process->link);
    job_leave(process->job);
    free(process);
}

static Process *first_not_running(const Keeper *keeper)
{
    LIST_FOR_EACH (process, &processes, Process, link) {
        if (process->keeper == keeper && process->info.state != VPE_RUNNING) {
            return process;
        }
    }
    return NULL;
}

void table_release_keeper(Keeper *keeper)
{
    Process *owner = keeper->process;
    Process *child;

    while ((child = first_not_running(keeper))) {
        table_remove(child);
    }
    LIST_FOR_EACH (process, &processes, Process, link) {
        if (process->keeper == keeper) {
            process->keeper = owner ? owner->keeper : NULL;
            process->adopted = true;
        }
    }
    if (owner) {
        owner->session = NULL;
    }
}
