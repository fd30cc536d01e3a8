/*
 * How the server's quota is split among jobs
 *
 * A quota that is split off is lost to all others, used or not, and any job may
 * turn out to be hundreds of VPEs. So there are only a few shares, all alike.
 * Each but the last goes to one job at a time, and further jobs share the last.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/process/job.h"

#include "abi/layout.h"
#include "skerry/capability.h"
#include "skerry/syscall.h"
#include "util/macros.h"

#define SHARES 3
#define SEPARATE_JOBS (SHARES - 1)

/* For the capabilities that the server holds of each process and session */
#define OWN_OBJECTS_FRACTION 8

/* Of a share, in the one that jobs have in common: for the shell's commands */
#define RESERVE_FRACTION 8

/* Bounds the records that a job which never waits can pile up */
#define MAX_MEMBERS 4096

static Job separate[SEPARATE_JOBS];
static Job common;
static Resources share;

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

static Status split(Selector whole, Resources part, Selector *quota)
{
    Status status;

    TRY(selector_allocate(1, quota));
    status = SYSCALL(derive_quota, .destination = *quota, .quota = whole,
                     .memory = align_down(part.memory, LAYOUT_PAGE_SIZE),
                     .objects = part.objects, .vpes = part.vpes,
                     .rights = RIGHTS_ALL);
    if (status != ERR_NONE) {
        selector_free(*quota, 1);
    }
    return status;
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
        .memory = part.memory / SHARES,
        .objects = part.objects / SHARES,
        .vpes = (part.vpes + SHARES - 1) / SHARES,
    };
    return split(SEL_QUOTA, part, &common.quota);
}

/* The jobs without a share of their own may have used up a free one. */
static Job *job_create(void)
{
    for (Job *job = separate; job < separate + SEPARATE_JOBS; job++) {
        if (job->members == 0) {
            return split(common.quota, share, &job->quota) == ERR_NONE
                       ? job
                       : &common;
        }
    }
    return &common;
}

Status job_join(Job **job)
{
    if (!*job) {
        *job = job_create();
    }
    if ((*job)->members == MAX_MEMBERS) {
        return ERR_TOO_MANY_PROCESSES;
    }
    (*job)->members++;
    return ERR_NONE;
}

uint64_t job_room_for_forks(const Job *job)
{
    Resources unused;

    if (job != &common) {
        return UINT64_MAX;
    }
    if (unused_part(common.quota, &unused) != ERR_NONE ||
        unused.memory < share.memory / RESERVE_FRACTION ||
        unused.objects < share.objects / RESERVE_FRACTION ||
        unused.vpes < share.vpes / RESERVE_FRACTION) {
        return 0;
    }
    return unused.vpes - share.vpes / RESERVE_FRACTION;
}

void job_leave(Job *job)
{
    if (--job->members == 0 && job != &common) {
        selector_free(job->quota, 1);
    }
}
