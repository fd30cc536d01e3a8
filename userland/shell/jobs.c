/*
 * Jobs: waiting for processes, and telling how they ended
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/jobs.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "skerry/clock.h"
#include "skerry/file.h"
#include "skerry/process.h"
#include "skerry/vfs.h"
#include "userland/shell/services.h"

/* So many jobs that have ended keep their statuses for `wait`. */
#define ENDED_JOBS_KEPT 256

Job *job_create(Shell *shell, const char *source, size_t count)
{
    Job *job = allocate(sizeof(Job) + count * sizeof(Member));

    job->source = string_copy(source);
    job->count = count;
    list_append(&shell->jobs, &job->link);
    return job;
}

void job_free(Job *job)
{
    link_remove(&job->link);
    free(job->source);
    free(job);
}

bool job_is_running(const Job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        if (job->members[i].running) {
            return true;
        }
    }
    return false;
}

int job_status(const Job *job)
{
    int status = job->members[job->count - 1].status;

    return job->negated ? !status : status;
}

static void forget_oldest_ended(Shell *shell)
{
    Job *oldest = NULL;
    size_t count = 0;

    LIST_FOR_EACH (job, &shell->jobs, Job, link) {
        if (!job_is_running(job) && count++ == 0) {
            oldest = job;
        }
    }
    if (count > ENDED_JOBS_KEPT) {
        job_free(oldest);
    }
}

void job_send_to_background(Shell *shell, Job *job)
{
    uint32_t id = job->members[job->count - 1].id;
    int highest = 0;

    forget_oldest_ended(shell);
    LIST_FOR_EACH (other, &shell->jobs, Job, link) {
        highest = other->number > highest ? other->number : highest;
    }
    job->number = job_is_running(job) ? highest + 1 : 0;
    job->background = true;
    variables_set_number(&shell->variables, "!", id);
    if (shell->interactive && job->number) {
        fprintf(stderr, "[%d] %u\n", job->number, id);
    }
}

/* Readers go first, or one could take the kill for the end of its input. */
void job_kill(const Job *job, int signal, unsigned flags)
{
    for (size_t i = job->count; i-- > 0;) {
        if (job->members[i].running) {
            /* It fails only for a process that has just ended by itself. */
            (void)process_kill(job->members[i].id, signal,
                               flags | PROCESS_DESCENDANTS);
        }
    }
}

static Job *find_number(const Shell *shell, int number)
{
    LIST_FOR_EACH (job, &shell->jobs, Job, link) {
        if (number && job->number == number) {
            return job;
        }
    }
    return NULL;
}

/* Ids are used again, so the newest job counts. */
static Job *find_process(const Shell *shell, uint32_t id, bool running_only,
                         Member **member)
{
    Job *found = NULL;

    LIST_FOR_EACH (job, &shell->jobs, Job, link) {
        for (size_t i = 0; i < job->count; i++) {
            if (job->members[i].id == id &&
                (running_only ? job->members[i].running : job->background)) {
                found = job;
                *member = &job->members[i];
            }
        }
    }
    return found;
}

Job *jobs_find(const Shell *shell, const char *text, Member **member)
{
    int number;

    *member = NULL;
    if (!string_to_number(text + (*text == '%'), &number)) {
        return NULL;
    }
    return *text == '%' ? find_number(shell, number)
                        : find_process(shell, number, false, member);
}

/* A broken pipe and Ctrl-C are how commands are meant to end early. */
static bool end_is_remarkable(const Job *job, const VpeExit *exit)
{
    return exit->cause == EXIT_CAUSE_FAULTED ||
           exit->cause == EXIT_CAUSE_STUCK ||
           (exit->cause == EXIT_CAUSE_KILLED && !job->background &&
            exit->code != SIGPIPE && exit->code != SIGINT);
}

static void note_end(Shell *shell, const VpeInfo *info)
{
    Member *member;
    const Job *job = find_process(shell, info->id, true, &member);
    char description[VPE_DESCRIPTION_SIZE];

    if (!job) {
        return;
    }
    member->running = false;
    member->status = vpe_exit_status(&info->exit);
    member->was_interrupted =
        info->exit.cause == EXIT_CAUSE_KILLED && info->exit.code == SIGINT;
    services_withdraw(&shell->services, info->id);
    if (end_is_remarkable(job, &info->exit)) {
        fprintf(stderr, "%s\n",
                vpe_describe_exit(info, description, sizeof(description)));
    }
}

/* Processes end with their server, and its successor has no record of them. */
static void note_all_lost(Shell *shell)
{
    shell_complain(shell, "all commands have ended with the process server");
    LIST_FOR_EACH (job, &shell->jobs, Job, link) {
        for (Member *member = job->members; member < job->members + job->count;
             member++) {
            if (member->running) {
                member->running = false;
                member->status = STATUS_SIGNAL + SIGKILL;
                services_withdraw(&shell->services, member->id);
            }
        }
    }
}

static void note_wait(Shell *shell, Status status, const VpeInfo *info)
{
    if (status == ERR_NONE) {
        note_end(shell, info);
    } else if (status == ERR_SERVER_GONE || status == ERR_NO_PROCESS) {
        note_all_lost(shell);
    } else if (status != ERR_CANCELLED && status != ERR_WOULD_BLOCK) {
        shell_complain(shell, "cannot wait for commands: %s",
                       status_text(status));
        exit(STATUS_CANNOT_RUN);
    }
}

static void wait_for_process(Shell *shell)
{
    VpeInfo info;

    note_wait(shell, process_wait(PROCESS_ANY, 0, &info), &info);
}

static void wait_for_process_or(Shell *shell, Request *other)
{
    ProcessWait wait;
    VpeInfo info;
    size_t index;
    Status status = process_wait_begin(&wait, PROCESS_ANY);

    if (status == ERR_NONE) {
        (void)request_wait_any((Request *[]){ &wait.request, other }, 2,
                               NO_TIME_LIMIT, &index);
        status = process_wait_end(&wait, &info);
    }
    note_wait(shell, status, &info);
}

/* Ctrl-C must still get through once the terminal has a new server. */
static Status listen_for_interrupt(FilePoll *poll)
{
    Status status = file_poll_begin(poll, FD_INPUT, EVENT_INTERRUPT);

    if (status != ERR_SERVER_GONE) {
        return status;
    }
    vfs_reconnect();
    return file_poll_begin(poll, FD_INPUT, EVENT_INTERRUPT);
}

TerminalInterrupt jobs_wait(Shell *shell)
{
    FilePoll poll;
    unsigned ready;
    TerminalInterrupt interrupt = INTERRUPT_NONE;

    if (!shell->hears_interrupts || listen_for_interrupt(&poll) != ERR_NONE) {
        wait_for_process(shell);
        return INTERRUPT_NONE;
    }
    wait_for_process_or(shell, &poll.request);

    Status status = file_poll_end(&poll, &ready);

    if (status == ERR_NONE) {
        status = terminal_take_strongest(FD_INPUT, &interrupt);
    }

    /* A terminal that has hung up would end each further poll at once. */
    shell->hears_interrupts =
        status == ERR_SERVER_GONE ||
        (status == ERR_NONE && !(ready & (EVENT_HANGUP | EVENT_BROKEN)));
    shell->interrupted |= interrupt != INTERRUPT_NONE;
    return interrupt;
}

static bool goes_on(const Job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        if (job->members[i].running && !process_is_ending(job->members[i].id)) {
            return true;
        }
    }
    return false;
}

static bool was_interrupted(const Job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        if (job->members[i].was_interrupted) {
            return true;
        }
    }
    return false;
}

static void kill_orphans(const Job *job)
{
    for (size_t i = 0; i < job->count; i++) {
        if (job->members[i].id) {
            (void)process_kill_orphans(job->members[i].id);
        }
    }
}

/*
 * A Ctrl-C that the job has dealt with is not the shell's business any more.
 * One that has ended it also ends the line, and whatever the job has left
 * behind. So does Ctrl-], of which the job learns nothing.
 */
static void await_with_interrupts(Shell *shell, Job *job)
{
    bool is_caught = false;

    while (job_is_running(job)) {
        TerminalInterrupt interrupt = jobs_wait(shell);

        if (interrupt == INTERRUPT_KILL) {
            job_kill(job, SIGKILL, 0);
            is_caught = false;
        } else if (interrupt == INTERRUPT_ASK) {
            job_kill(job, SIGINT, PROCESS_FOREGROUND);
            is_caught = goes_on(job);
        }
    }
    if (is_caught && !was_interrupted(job)) {
        shell->interrupted = false;
    } else if (shell->interrupted) {
        kill_orphans(job);
    }
}

int job_finish(Shell *shell, Job *job)
{
    if (!job->keeps_interrupts) {
        await_with_interrupts(shell, job);
        return job_status(job);
    }
    while (job_is_running(job)) {
        wait_for_process(shell);
    }
    (void)terminal_take_interrupt(FD_INPUT, &(bool){ false });
    return job_status(job);
}

static bool any_is_running(const Shell *shell)
{
    LIST_FOR_EACH (job, &shell->jobs, Job, link) {
        if (job_is_running(job)) {
            return true;
        }
    }
    return false;
}

void jobs_collect(Shell *shell)
{
    Status status = ERR_NONE;
    VpeInfo info;

    while (status == ERR_NONE && any_is_running(shell)) {
        status = process_wait(PROCESS_ANY, PROCESS_NO_BLOCK, &info);
        note_wait(shell, status, &info);
    }
}

static void describe_job(const Job *job, Text *report)
{
    int status = job_status(job);

    text_printf(report, "[%d] %u  ", job->number,
                job->members[job->count - 1].id);
    if (job_is_running(job)) {
        text_append(report, "Running");
    } else if (status == STATUS_SUCCESS) {
        text_append(report, "Done");
    } else if (status > STATUS_SIGNAL && status <= STATUS_SIGNAL + SIGSYS) {
        text_append(report, strsignal(status - STATUS_SIGNAL));
    } else {
        text_printf(report, "Exit %d", status);
    }
    text_printf(report, "  %s\n", job->source);
}

void jobs_report(Shell *shell, bool all, Text *report)
{
    jobs_collect(shell);
    LIST_FOR_EACH (job, &shell->jobs, Job, link) {
        bool running = job_is_running(job);

        if (job->number && (all || !running)) {
            describe_job(job, report);
            job->number = running ? job->number : 0;
        }
    }
}
