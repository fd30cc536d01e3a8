/*
 * The builtins that control jobs: jobs, wait and kill
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <string.h>
#include <strings.h>

#include "skerry/process.h"
#include "skerry/server.h"
#include "skerry/vfs.h"
#include "userland/shell/builtins/builtins.h"
#include "userland/shell/jobs.h"

/* Those that end a process by default. Nothing can be stopped or continued. */
static const char *const signal_names[] = {
    [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT",
    [SIGILL] = "ILL",   [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT",
    [SIGBUS] = "BUS",   [SIGFPE] = "FPE",   [SIGKILL] = "KILL",
    [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
    [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM",
};

int builtin_jobs(Command *command)
{
    if (command->arguments.count > 1) {
        return builtin_usage(command);
    }
    jobs_report(command->shell, true, &command->output);
    return STATUS_SUCCESS;
}

/* Returns false after Ctrl-C, which leaves the job running. */
static bool await(Shell *shell, const Job *job)
{
    while (job_is_running(job) && !shell->interrupted) {
        jobs_wait(shell);
    }
    return !job_is_running(job);
}

static int wait_for_all(Shell *shell)
{
    Link *next;

    for (Link *link = shell->jobs.first; link; link = next) {
        Job *job = LIST_ELEMENT(link, Job, link);

        next = link->next;
        if (job->background && await(shell, job)) {
            job_free(job);
        }
    }
    return STATUS_SUCCESS;
}

static int wait_for_one(Command *command, const char *operand)
{
    Member *member;
    Job *job = jobs_find(command->shell, operand, &member);

    if (!job) {
        return command_fail(command, STATUS_NOT_FOUND,
                            "wait: %s: no such job in this shell", operand);
    }
    if (!await(command->shell, job)) {
        return STATUS_SIGNAL + SIGINT;
    }
    job->number = 0;
    return member && member != &job->members[job->count - 1] ? member->status
                                                             : job_status(job);
}

int builtin_wait(Command *command)
{
    int status = STATUS_SUCCESS;

    if (command->arguments.count == 1) {
        return wait_for_all(command->shell);
    }
    for (char **operand = command->arguments.items + 1; *operand; operand++) {
        status = wait_for_one(command, *operand);
    }
    return status;
}

static bool parse_signal(const char *text, int *signal)
{
    if (string_to_number(text, signal)) {
        return (size_t)*signal < LENGTH_OF(signal_names);
    }
    text += strncasecmp(text, "SIG", 3) == 0 ? 3 : 0;
    for (*signal = 1; (size_t)*signal < LENGTH_OF(signal_names); ++*signal) {
        if (strcasecmp(text, signal_names[*signal]) == 0) {
            return true;
        }
    }
    return false;
}

/*
 * The next command must find the process's PE and its service's name free. One
 * that handles the signal may never end.
 */
static void await_killed(Shell *shell, const Member *member, int signal)
{
    if (signal && member->running && process_is_ending(member->id)) {
        while (member->running && !shell->interrupted) {
            jobs_wait(shell);
        }
    }
}

static void await_killed_job(Shell *shell, const Job *job, int signal)
{
    for (size_t i = 0; i < job->count; i++) {
        await_killed(shell, &job->members[i], signal);
    }
}

static void kill_job(Command *command, const char *operand, int signal)
{
    Member *member;
    const Job *job = jobs_find(command->shell, operand, &member);

    if (job && job_is_running(job)) {
        job_kill(job, signal, 0);
        await_killed_job(command->shell, job, signal);
    } else {
        command_fail(command, STATUS_FAILURE, "kill: %s: no such job", operand);
    }
}

/* The only way to catch orphans that keep forking. There may be none. */
static void kill_everyone(Shell *shell, int signal)
{
    (void)process_kill(PROCESS_ANY, signal, PROCESS_EVERYONE);
    LIST_FOR_EACH (job, &shell->jobs, Job, link) {
        await_killed_job(shell, job, signal);
    }
}

static void kill_process(Command *command, const char *operand, int signal)
{
    int id;
    Member *member;
    Status status = ERR_NONE;

    if (!string_to_number(operand, &id)) {
        command_fail(command, STATUS_MISUSE,
                     "kill: '%s' is no id; ps shows the ids", operand);
    } else if ((uint32_t)id != vpe_own_id()) {
        status = id ? process_kill(id, signal, 0) : ERR_NO_PROCESS;
    } else if (signal) {
        vpe_exit_by_signal(signal);
    }
    if (status != ERR_NONE) {
        command_fail(command, STATUS_FAILURE,
                     "kill: %s: no such process among those that this shell "
                     "started",
                     operand);
    } else if (jobs_find(command->shell, operand, &member) && member) {
        await_killed(command->shell, member, signal);
    }
}

static void kill_server(Command *command, const char *name)
{
    Status status = server_kill(name);
    const char *cause = status_text(status);

    if (status == ERR_NO_SERVICE) {
        cause = "this shell has no right to kill servers";
    } else if (status == ERR_NOT_FOUND) {
        cause = "the manifest has no such server; ps shows the names";
    }
    if (status != ERR_NONE) {
        command_fail(command, STATUS_FAILURE, "kill: %s: %s", name, cause);
    }
}

static int kill_servers(Command *command, char **names)
{
    if (!*names) {
        return builtin_usage(command);
    }
    for (; *names; names++) {
        kill_server(command, *names);
    }
    vfs_reconnect();
    return command->status;
}

int builtin_kill(Command *command)
{
    char **operands = command->arguments.items + 1;
    const char *name = "TERM";
    int signal;

    if (*operands && strcmp(*operands, "--server") == 0) {
        return kill_servers(command, operands + 1);
    }
    if (*operands && strcmp(*operands, "-s") == 0 && operands[1]) {
        name = operands[1];
        operands += 2;
    } else if (*operands && **operands == '-') {
        name = *operands++ + 1;
    }
    if (!*operands) {
        return builtin_usage(command);
    }
    if (!parse_signal(name, &signal)) {
        return command_fail(command, STATUS_MISUSE,
                            "kill: %s: the signals are HUP (1) to TERM (15)",
                            name);
    }
    for (; *operands; operands++) {
        if (**operands == '%') {
            kill_job(command, *operands, signal);
        } else if (strcmp(*operands, "-1") == 0) {
            kill_everyone(command->shell, signal);
        } else {
            kill_process(command, *operands, signal);
        }
    }
    return command->status;
}
