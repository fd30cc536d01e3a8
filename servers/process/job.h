/*
 * Jobs: processes that share a quota
 *
 * A job that uses up its quota leaves the others, and the shell, able to go on.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PROCESS_JOB_H
#define PROCESS_JOB_H

#include "abi/syscall.h"

typedef struct Job {
    Selector quota;
    unsigned members; /* ended ones too, until their record is taken */
} Job;

/* Sets aside most of the server's quota for jobs. */
Status jobs_init(void);

/* Adds a member. If `*job` is NULL, it becomes a new job. */
Status job_join(Job **job);

/* How many more VPEs a job may have by forking, as far as other jobs care */
uint64_t job_room_for_forks(const Job *job);

/* The quota comes back when the last member leaves. */
void job_leave(Job *job);

#endif
