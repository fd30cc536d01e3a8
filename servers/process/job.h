/*
 * Jobs: processes that share a quota
 *
 * A job that uses up its quota leaves the others, and the shell, able to go on.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PROCESS_JOB_H
#define PROCESS_JOB_H

#include "abi/process.h"
#include "servers/payer/payer.h"
#include "util/list.h"

/* A process with limits has a job of its own, which is a member of another. */
typedef struct Job {
    struct Job *outer;
    Selector quota;
    uint64_t id;      /* the quota's */
    unsigned members; /* ended ones too, until their record is taken */
    bool is_confined; /* see ProcessLimits */
    Link link;
} Job;

/* Sets aside most of the server's quota for jobs. */
Status jobs_init(void);

/* The innermost job that the payer lies in; NULL if there is none */
Job *job_of_payer(const Payer *payer);

Job *job_outermost(Job *job);

/* Whether it is the other one, or lies in it */
bool job_is_within(const Job *job, const Job *other);

/* Adds a member. If `*job` is NULL, it becomes a new job. */
Status job_join(Job **job);

/* Moves a member to a new job within its own. It stays where it is on error. */
Status job_narrow(Job **job, const ProcessLimits *limits);

/* How many more VPEs the jobs may have by forking */
uint64_t jobs_room_for_forks(void);

/* The quota comes back when the last member leaves. */
void job_leave(Job *job);

#endif
