/*
 * Jobs: the processes of one pipeline, from their start until the shell has
 * told of their end
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_JOBS_H
#define SHELL_JOBS_H

#include "abi/file.h"
#include "userland/shell/shell.h"

/* A stage that ran in the shell, or failed to start, has the id zero. */
typedef struct Member {
    uint32_t id;
    bool running;
    bool was_interrupted; /* SIGINT has ended it */
    int status;
} Member;

typedef struct Job {
    Link link;
    char *source;
    int number; /* for %N; zero in the foreground, and once its end was told */
    bool background;
    bool negated;
    bool keeps_interrupts; /* an interactive shell, which Ctrl-C must not end */
    size_t count;
    Member members[];
} Job;

Job *job_create(Shell *shell, const char *source, size_t count);
void job_free(Job *job);

/* Sets $!, and gives the job a number if any of it has started. */
void job_send_to_background(Shell *shell, Job *job);

bool job_is_running(const Job *job);
int job_status(const Job *job);

/* Signals its processes and their descendants, with process_kill's flags. */
void job_kill(const Job *job, int signal, unsigned flags);

/* Waits for a job in the foreground, which gets Ctrl-C. Returns its status. */
int job_finish(Shell *shell, Job *job);

/* NULL unless the text is "%N" or the id of a process, of a background job */
Job *jobs_find(const Shell *shell, const char *text, Member **member);

/* Waits until any process ends, or returns the key that came instead. */
TerminalInterrupt jobs_wait(Shell *shell);

/* Takes note of the processes that have ended, without waiting. */
void jobs_collect(Shell *shell);

/* Adds a line for each job that has ended, and for the others too if `all`. */
void jobs_report(Shell *shell, bool all, Text *report);

#endif
