/*
 * How the server's quota is split among jobs
 *
 * A quota that is split off is lost to all others, used or not, and any job may
 * turn out to be hundreds of VPEs. So each job has a shared quota, for a part
 * of one pool. That is also the payer by which all servers know the job.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/process/job.h"

#include <stdlib.h>

#include "abi/layout.h"
#include "skerry/capability.h"
#include "skerry/syscall.h"
#include "util/macros.h"

#define SHARES 3

/* For the capabilities that the server holds of each process and session */
#define OWN_OBJECTS_FRACTION 8

/* Of a share: what forks leave in the pool, for the shell's commands */
#define RESERVE_FRACTION 8

/* Bounds the records that a job which never waits can pile up */
#define MAX_MEMBERS 4096

static Selector pool;
static Resources share;
static List jobs; /* each after the one that it lies in */
static unsigned outermost_count;

static Status unused_part(Selector quota, Resources *unused)
{
    QuotaInfo info;

    TRY(SYSCALL_QUERY(inspect_quota, &info, .quota = quota));
    *unused = (Resources){
        .memory = info.limit.memory - info.used.memory,
        .objects = info.limit.objects - info.used.objects,
        .vpes = info.limit.vpes - info.used.vpes,
    };
    return ERR_NONE;
}

static bool has_paged_cores(void)
{
    PeInfo info;

    for (uint64_t pe = 0; SYSCALL_QUERY(list_pes, &info, .quota = SEL_QUOTA,
                                                         .pe = pe) == ERR_NONE;
         pe++) {
        if (info.description.kind == PE_PAGED) {
            return true;
        }
    }
    return false;
}

Status jobs_init(void)
{
    Resources part;

    TRY(unused_part(SEL_QUOTA, &part));
    part.objects -= part.objects / OWN_OBJECTS_FRACTION;

    /* Memory is charged to its creator, and we create that of flat VPEs. */
    if (has_paged_cores()) {
        part.memory /= 2;
    }
    share = (Resources){
        .memory = align_down(part.memory / SHARES, LAYOUT_PAGE_SIZE),
        .objects = part.objects / SHARES,
        .vpes = (part.vpes + SHARES - 1) / SHARES,
    };
    TRY(selector_allocate(1, &pool));
    return SYSCALL(derive_quota, .destination = pool, .quota = SEL_QUOTA,
                   .memory = align_down(part.memory, LAYOUT_PAGE_SIZE),
                   .objects = part.objects, .vpes = part.vpes,
                   .rights = RIGHTS_ALL);
}

static Status give_quota(Job *job, const ProcessLimits *limits)
{
    PayerInfo payer;

    TRY(selector_allocate(1, &job->quota));
    TRY(SYSCALL_QUERY(share_quota, &payer, .destination = job->quota,
                      .quota = job->outer ? job->outer->quota : pool,
                      .memory = limits->most.memory,
                      .objects = limits->most.objects,
                      .vpes = limits->most.vpes, .rights = limits->rights));
    for (unsigned i = 0; i < QUOTA_MAX_DEPTH; i++) {
        job->id = payer.levels[i].id ?: job->id;
    }
    return ERR_NONE;
}

static void job_destroy(Job *job)
{
    selector_free(job->quota, 1);
    link_remove(&job->link);
    outermost_count -= !job->outer;
    free(job);
}

/* It has one member. */
static Status job_create(Job *outer, const ProcessLimits *limits, Job **created)
{
    Job *job = malloc(sizeof(*job));
    Status status;

    if (!job) {
        return ERR_NO_MEMORY;
    }
    *job = (Job){ .outer = outer,
                  .members = 1,
                  .is_confined = !(limits->rights & RIGHT_INSPECT) };
    list_append(&jobs, &job->link);
    outermost_count += !outer;
    status = give_quota(job, limits);
    if (status != ERR_NONE) {
        job_destroy(job);
        return status;
    }
    *created = job;
    return ERR_NONE;
}

Job *job_of_payer(const Payer *payer)
{
    Job *found = NULL;

    LIST_FOR_EACH (job, &jobs, Job, link) {
        found = payer_lies_in(payer, job->id) ? job : found;
    }
    return found;
}

Job *job_outermost(Job *job)
{
    while (job->outer) {
        job = job->outer;
    }
    return job;
}

bool job_is_within(const Job *job, const Job *other)
{
    while (job && job != other) {
        job = job->outer;
    }
    return job != NULL;
}

Status job_join(Job **job)
{
    if (!*job) {
        return job_create(NULL, &(ProcessLimits){ share, RIGHTS_ALL }, job);
    }
    if ((*job)->members == MAX_MEMBERS) {
        return ERR_TOO_MANY_PROCESSES;
    }
    (*job)->members++;
    return ERR_NONE;
}

Status job_narrow(Job **job, const ProcessLimits *limits)
{
    return job_create(*job, limits, job);
}

uint64_t jobs_room_for_forks(void)
{
    Resources unused;

    if (outermost_count < SHARES) {
        return UINT64_MAX;
    }
    if (unused_part(pool, &unused) != ERR_NONE ||
        unused.memory < share.memory / RESERVE_FRACTION ||
        unused.objects < share.objects / RESERVE_FRACTION ||
        unused.vpes < share.vpes / RESERVE_FRACTION) {
        return 0;
    }
    return unused.vpes - share.vpes / RESERVE_FRACTION;
}

void job_leave(Job *job)
{
    while (job && --job->members == 0) {
        Job *outer = job->outer;

        job_destroy(job);
        job = outer;
    }
}
