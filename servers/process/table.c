/*
 * A process's life, from its creation until its record is taken
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/process/table.h"

#include <stdlib.h>
#include <string.h>

#include "skerry/capability.h"
#include "skerry/schedule.h"
#include "skerry/syscall.h"

/*
 * A process has a session at each server, which has 320 or more. Forks stay
 * within most of them, so that the shell can always start a command. A family
 * gets up to three times as many as it leaves, so that others can fork beside
 * it.
 */
#define FORK_BUDGET 288
#define FAMILY_SHARE 3

/* Half of the records that a job may have, which may be one of several */
#define MAX_FAMILY_HOLDERS 2048

#define BUCKETS 1024

List processes;
static List buckets[BUCKETS];
static unsigned living;

Process *table_find(uint32_t id)
{
    LIST_FOR_EACH (process, &buckets[id % BUCKETS], Process, in_bucket) {
        if (process->info.id == id) {
            return process;
        }
    }
    return NULL;
}

/* Whoever is in a job stays in it, also with a session that it has opened. */
static Job *job_of(const Keeper *keeper)
{
    return keeper->process ? keeper->process->job : job_of_payer(keeper->payer);
}

bool table_is_visible(const Process *process, const Keeper *keeper)
{
    const Job *job = job_of(keeper);

    while (job && !job->is_confined) {
        job = job->outer;
    }
    return process && (!job || job_is_within(process->job, job));
}

Status table_find_child(const Keeper *keeper, uint32_t id, Process **process)
{
    *process = table_find(id);
    return *process && (*process)->keeper == keeper && !(*process)->adopted
               ? ERR_NONE
               : ERR_NO_PROCESS;
}

uint32_t table_line_below(const Process *process, const Keeper *keeper)
{
    while (process && process->keeper != keeper) {
        process = process->keeper ? process->keeper->process : NULL;
    }
    return process ? process->line : 0;
}

static Family *family_hold(Family *family)
{
    family = family ?: calloc(1, sizeof(*family));
    if (family) {
        family->holders++;
    }
    return family;
}

static void family_release(Family *family)
{
    if (family && --family->holders == 0) {
        free(family);
    }
}

static Status join_job(const Keeper *keeper, uint32_t member_id, Job **job)
{
    *job = job_of(keeper);
    if (!*job && member_id != PROCESS_NEW_JOB) {
        Process *member;

        TRY(table_find_child(keeper, member_id, &member));
        *job = job_outermost(member->job);
    }
    return job_join(job);
}

/* A new VPE has our priority, and its creator must not gain that. */
static Status give_creators_priority(const Process *process, bool *is_given)
{
    ScheduleInfo creator;
    Selector service;
    Status status;

    TRY(grant_find(PROCESS_SERVICE, &service));
    TRY(SYSCALL_QUERY(inspect_client, &creator, .service = service));
    status = schedule_set_priority(process->caps, creator.priority);
    *is_given = status == ERR_NONE;

    /* For a creator above us, ours is the most that we can give. */
    return status == ERR_PRIORITY_TOO_HIGH ? ERR_NONE : status;
}

static bool id_is_taken(const Process *newcomer)
{
    static uint32_t highest_id;
    uint32_t id = newcomer->info.id;

    if (id > highest_id) {
        highest_id = id;
        return false;
    }
    FOR_EACH_PROCESS (other) {
        if (other != newcomer && (other->info.id == id || other->line == id ||
                                  other->group == id || other->leader == id)) {
            return true;
        }
    }
    return false;
}

/* When the kernel's ids come round again, it knows nothing of our records. */
static Status create_vpe(Process *process, const ProcessCreateRequest *request)
{
    SyscallData data = {
        .request = request->name,
        .request_size = strnlen(request->name, VPE_NAME_SIZE - 1),
        .reply = &process->info,
        .reply_capacity = sizeof(process->info),
    };

    TRY(selector_allocate(PROCESS_SELECTORS, &process->caps));
    for (;;) {
        TRY(SYSCALL_WITH(create_vpe, &data, .destination = process->caps,
                         .memory_destination = process->caps + 1,
                         .quota = process->job->quota, .kinds = request->kinds,
                         .group = request->group, .pe = request->pe));
        if (!id_is_taken(process)) {
            list_append(&buckets[process->info.id % BUCKETS],
                        &process->in_bucket);
            return ERR_NONE;
        }
        TRY(SYSCALL(revoke, .first = process->caps, .count = 1));
    }
}

/* `family` is NULL for a new one. */
static Status add_record(Keeper *keeper, uint32_t member_id, Family *family,
                         Process **added)
{
    Process *process;
    Job *job;

    TRY(cost_check(keeper->payer));
    TRY(join_job(keeper, member_id, &job));
    family = family_hold(family);
    process = family ? calloc(1, sizeof(*process)) : NULL;
    if (!process) {
        family_release(family);
        job_leave(job);
        return ERR_NO_MEMORY;
    }
    family->living++;
    living++;
    process->family = family;
    process->job = job;
    process->payer = keeper->payer;
    cost_charge(process);
    process->keeper = keeper;
    list_append(&keeper->children, &process->in_keeper);
    list_append(&processes, &process->link);
    *added = process;
    return ERR_NONE;
}

static void relate(Process *process)
{
    const Process *parent = process->keeper->process;

    process->line = process->info.id;
    process->group = parent ? parent->group : process->info.id;
    process->leader = parent ? parent->leader : PROCESS_INIT;
    process->has_terminal = !parent || parent->has_terminal;
    if (!process->family->foreground) {
        process->family->foreground = process->group;
    }
}

static Status create(Keeper *keeper, const ProcessCreateRequest *request,
                     const ProcessLimits *limits, Family *family,
                     Process **process, bool *has_priority)
{
    Status status;

    TRY(add_record(keeper, request->job, family, process));
    status = limits ? job_narrow(&(*process)->job, limits) : ERR_NONE;
    if (status == ERR_NONE) {
        (*process)->ends_job = limits && (*process)->job->is_confined;
        status = create_vpe(*process, request);
    }
    if (status == ERR_NONE) {
        relate(*process);
        status = give_creators_priority(*process, has_priority);
    }
    if (status != ERR_NONE) {
        table_remove(*process);
    }
    return status;
}

Status table_create(Keeper *keeper, const ProcessCreateRequest *request,
                    const ProcessLimits *limits, Process **created)
{
    return create(keeper, request, limits, NULL, created, &(bool){ false });
}

static bool may_fork(const Keeper *keeper)
{
    const Family *family = keeper->family;
    uint64_t room = FORK_BUDGET - min_u64(living, FORK_BUDGET);

    if (keeper->process) {
        room = min_u64(room, jobs_room_for_forks());
    }
    return family->living < FAMILY_SHARE * room &&
           family->holders < MAX_FAMILY_HOLDERS;
}

Status table_fork(Keeper *keeper, const char name[VPE_NAME_SIZE],
                  Process **created, bool *has_priority)
{
    ProcessCreateRequest request = {
        .kinds = 1ULL << PE_PAGED,
        .group = PE_ANY,
        .pe = PE_ANY,
    };

    keeper->family = keeper->family ?: family_hold(NULL);
    if (!keeper->family) {
        return ERR_NO_MEMORY;
    }
    if (!may_fork(keeper)) {
        return ERR_TOO_MANY_PROCESSES;
    }
    memcpy(request.name, name, sizeof(request.name));
    TRY(create(keeper, &request, NULL, keeper->family, created, has_priority));
    if (keeper->process) {
        (*created)->signals.handled = keeper->process->signals.handled;
    }
    return ERR_NONE;
}

void table_attach_session(Process *process, Client *session)
{
    Keeper *keeper = session->state;

    process->session = session;
    keeper->process = process;
    keeper->family = family_hold(process->family);
    keeper->drops_records = process->family == process->keeper->family &&
                            process->keeper->drops_records;
}

Status table_start(Process *process, uint64_t entry, bool is_counted)
{
    /* A request that was under way must not outlive the kill of its sender. */
    if (process->keeper->process && process->keeper->process->killed) {
        return ERR_VPE_DEAD;
    }
    TRY(server_watch(process->caps, process->info.id));
    count_begin(process, is_counted);
    TRY(SYSCALL(start_vpe, .vpe = process->caps, .entry = entry));
    process->info.state = VPE_RUNNING;
    signal_announce(process);
    return ERR_NONE;
}

/* As in Linux, a wait finds the oldest child first. Most end in that order. */
static void file_record(Process *process)
{
    List *records = &process->keeper->records;
    Link *older = records->last;

    while (older && CONTAINER_OF(older, Process, in_keeper)->info.id >
                        process->info.id) {
        older = older->previous;
    }
    list_insert_after(records, older, &process->in_keeper);
}

void table_bury(Process *process, const VpeExit *exit)
{
    ScheduleInfo schedule;

    /* It may have migrated. */
    if (process->info.state == VPE_RUNNING &&
        schedule_inspect(process->caps, &schedule) == ERR_NONE) {
        process->info.pe = schedule.pe;
    }
    if (process->info.state != VPE_DEAD) {
        process->family->living--;
        living--;
        cost_refund_life(process);
        if (process->ends_job) {
            process->killed = true;
            signal_kill_job(process->job);
        }
        link_remove(&process->in_keeper);
        if (!process->adopted) {
            file_record(process);
        }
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
    link_remove(&process->in_bucket);
    link_remove(&process->in_keeper);
    job_leave(process->job);
    family_release(process->family);
    cost_refund_record(process);
    free(process);
}

/* Takes any of those that it keeps out of its list. NULL if none is left. */
static Process *take_kept(Keeper *keeper)
{
    List *lists[] = { &keeper->records, &keeper->children, &keeper->orphans };

    for (size_t i = 0; i < LENGTH_OF(lists); i++) {
        if (!list_is_empty(lists[i])) {
            return CONTAINER_OF(list_take_first(lists[i]), Process, in_keeper);
        }
    }
    return NULL;
}

/* It goes to the keeper of `owner`, if there is one. */
static void hand_up(Process *process, const Process *owner)
{
    process->keeper = owner ? owner->keeper : NULL;
    process->line = owner ? owner->line : process->line;
    process->adopted = true;
    if (process->keeper) {
        list_append(&process->keeper->orphans, &process->in_keeper);
    }
}

void table_release_keeper(Keeper *keeper)
{
    Process *owner = keeper->process;
    Process *process;

    while ((process = take_kept(keeper))) {
        if (process->info.state == VPE_RUNNING) {
            hand_up(process, owner);
        } else {
            table_remove(process);
        }
    }
    if (owner) {
        owner->session = NULL;
    }
    family_release(keeper->family);
}
