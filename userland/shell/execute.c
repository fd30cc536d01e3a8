/*
 * Runs chains and pipelines
 *
 * A pipeline gets all its VPEs and pipes before anything else happens. If one
 * is missing, no stage has run and no redirection has emptied a file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/execute.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "skerry/counters.h"
#include "skerry/pipe.h"
#include "skerry/process.h"
#include "userland/shell/accelerator.h"
#include "userland/shell/builtins/builtins.h"
#include "userland/shell/jobs.h"
#include "userland/shell/launch.h"
#include "userland/shell/timing.h"

#define STAGE_LIMIT 256

/* A pipeline on its way to being a job */
typedef struct Plan {
    Shell *shell;
    const char *source;
    bool background;
    bool negated;
    Timing *timing; /* NULL unless it is timed */
    Command *commands;
    size_t count;
} Plan;

static bool reserve_vpes(Plan *plan)
{
    uint32_t job = PROCESS_NEW_JOB;

    for (size_t i = 0; i < plan->count; i++) {
        Command *command = &plan->commands[i];

        if (command->kind == COMMAND_PROGRAM) {
            if (!launch_reserve(command, job)) {
                return false;
            }
            job = command->vpe.info.id;
        }
    }
    return true;
}

static Status connect_pair(Command *writer, Command *reader)
{
    int input;
    int output;

    if (stages_can_link(writer, reader)) {
        return stages_link(writer, reader);
    }
    TRY(pipe_create(OPEN_CLOSE_ON_EXEC, &input, &output));
    descriptors_set(&writer->descriptors, FD_OUTPUT, output);
    descriptors_set(&reader->descriptors, FD_INPUT, input);
    return ERR_NONE;
}

/* A job in the background must not take what is typed for the shell. */
static Status connect_stages(Plan *plan)
{
    for (size_t i = 1; i < plan->count; i++) {
        TRY(connect_pair(&plan->commands[i - 1], &plan->commands[i]));
    }
    if (plan->background &&
        descriptors_redirect(&plan->commands[0].descriptors, FD_INPUT,
                             REDIRECT_READ, "/dev/null") != ERR_NONE) {
        descriptors_set(&plan->commands[0].descriptors, FD_INPUT, CLOSED);
    }
    return ERR_NONE;
}

static bool acquire(Plan *plan)
{
    if (!reserve_vpes(plan)) {
        return false;
    }
    Status status = connect_stages(plan);

    if (status != ERR_NONE) {
        shell_complain(plan->shell, "cannot make a pipe: %s",
                       launch_explain(status));
    }
    return status == ERR_NONE;
}

/* Afterwards the shell holds no end of a pipe but those it may write to. */
static void start_command(const Plan *plan, Command *command, Member *member)
{
    bool is_counted = plan->timing && !plan->background;

    command_redirect(command);
    if (command->kind == COMMAND_PROGRAM) {
        launch_load(command);
    }
    if (command->kind == COMMAND_PROGRAM) {
        launch_start(command, is_counted);
    }
    if (command->kind == COMMAND_PROGRAM) {
        *member = (Member){ .id = command->vpe.info.id, .running = true };
        descriptors_close(&command->descriptors);
        if (is_counted) {
            plan->timing->has_processes = true;
        }
    } else {
        launch_abandon(command);
        descriptors_set(&command->descriptors, FD_INPUT, CLOSED);
    }
}

/* A broken pipe ends a script as it would end any other writer. */
static void write_output(Plan *plan, Command *command)
{
    Shell *shell = plan->shell;
    Status status = text_flush(
        &command->output, descriptors_get(&command->descriptors, FD_OUTPUT));

    if (status == ERR_BROKEN_PIPE) {
        command->status = STATUS_SIGNAL + SIGPIPE;
        shell->exiting |=
            plan->count == 1 && !plan->background && !shell->interactive;
    } else if (status != ERR_NONE) {
        command_fail(command, STATUS_FAILURE, "%s: cannot write: %s",
                     command->name, status_text(status));
    }
}

/* A named pipe may never get a reader, so Ctrl-C drops the text. */
static void await_reader(Shell *shell, Command *command, Text *text, int number)
{
    int fd = descriptors_get(&command->descriptors, number);
    FileWatch watches[] = {
        { fd, EVENT_WRITABLE | EVENT_MET, 0 },
        { FD_INPUT, EVENT_INTERRUPT, 0 },
    };
    bool pressed = false;

    if (text->length > 0 && fd >= 0 && shell->hears_interrupts &&
        file_poll_all(watches, LENGTH_OF(watches), true, NO_TIME_LIMIT) ==
            ERR_NONE &&
        !watches[0].ready &&
        terminal_take_interrupt(FD_INPUT, &pressed) == ERR_NONE && pressed) {
        text_free(text);
        shell->interrupted = true;
        command->status = STATUS_SIGNAL + SIGINT;
    }
}

static void run_builtin(Plan *plan, Command *command)
{
    if (plan->timing) {
        counters_start();
    }
    command->status = command->builtin->run(command);
    await_reader(plan->shell, command, &command->output, FD_OUTPUT);
    write_output(plan, command);
    if (plan->timing) {
        counters_stop();
    }
}

/* For a stage that has no process: a builtin, or one that has failed */
static int finish_in_shell(Plan *plan, Command *command)
{
    if (command->kind == COMMAND_BUILTIN) {
        run_builtin(plan, command);
    }
    await_reader(plan->shell, command, &command->errors, FD_ERROR);
    (void)text_flush(&command->errors,
                     descriptors_get(&command->descriptors, FD_ERROR));
    descriptors_close(&command->descriptors);
    return command->status;
}

static bool is_interactive_shell(const Command *command)
{
    return command->kind == COMMAND_PROGRAM && command->arguments.count == 1 &&
           strcmp(command->path, SHELL_PATH) == 0 &&
           list_is_empty(&command->stage->redirections);
}

static Job *start_job(Plan *plan)
{
    Job *job = job_create(plan->shell, plan->source, plan->count);

    job->negated = plan->negated;
    job->keeps_interrupts =
        plan->count == 1 && is_interactive_shell(&plan->commands[0]);
    for (size_t i = 0; i < plan->count; i++) {
        start_command(plan, &plan->commands[i], &job->members[i]);
    }
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->commands[i].kind != COMMAND_PROGRAM) {
            job->members[i].status = finish_in_shell(plan, &plan->commands[i]);
        }
    }
    return job;
}

static bool stage_serves(const Stage *stage)
{
    LIST_FOR_EACH (prefix, &stage->prefixes, Prefix, link) {
        if (prefix->kind == PREFIX_SERVE) {
            return true;
        }
    }
    return false;
}

/* `&` succeeds whatever the command does, but `serve` only with a server. */
static int background_status(const Plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        const Command *command = &plan->commands[i];

        if (command->status && command->stage && stage_serves(command->stage)) {
            return command->status;
        }
    }
    return STATUS_SUCCESS;
}

static int run_plan(Plan *plan)
{
    int status = STATUS_CANNOT_RUN;

    if (acquire(plan)) {
        Job *job = start_job(plan);

        if (plan->background) {
            status = background_status(plan);
            job_send_to_background(plan->shell, job);
        } else {
            status = job_finish(plan->shell, job);
            job_free(job);
        }
    }
    for (size_t i = 0; i < plan->count; i++) {
        launch_abandon(&plan->commands[i]);
        command_free(&plan->commands[i]);
    }
    return status;
}

static int run_pipeline(Shell *shell, const Pipeline *pipeline, bool background,
                        Timing *timing)
{
    Plan plan = { shell, pipeline->source, .background = background,
                  .negated = pipeline->negated, .timing = timing };

    LIST_FOR_EACH (stage, &pipeline->stages, Stage, link) {
        plan.background |= stage_serves(stage);
        plan.count++;
    }
    if (plan.count > STAGE_LIMIT) {
        shell_complain(shell, "a pipeline can have at most %d stages",
                       STAGE_LIMIT);
        return STATUS_CANNOT_RUN;
    }
    Command *command = plan.commands = allocate(plan.count * sizeof(Command));

    jobs_collect(shell);
    LIST_FOR_EACH (stage, &pipeline->stages, Stage, link) {
        command_prepare(command++, shell, stage,
                        plan.count == 1 && !plan.background);
    }
    int status = run_plan(&plan);

    free(plan.commands);
    return status;
}

static int run_timed(Shell *shell, const Pipeline *pipeline)
{
    Timing timing = timing_begin();
    int status = run_pipeline(shell, pipeline, false, &timing);

    timing_report(&timing);
    return status;
}

static bool may_go_on(const Shell *shell)
{
    return !shell->exiting && !shell->interrupted;
}

static void run_in_foreground(Shell *shell, const Chain *chain)
{
    LIST_FOR_EACH (pipeline, &chain->pipelines, Pipeline, link) {
        Condition met = shell->status == STATUS_SUCCESS ? RUN_AFTER_SUCCESS
                                                        : RUN_AFTER_FAILURE;

        if (may_go_on(shell) &&
            (pipeline->condition == RUN_ALWAYS || pipeline->condition == met)) {
            shell_set_status(shell,
                             pipeline->timed
                                 ? run_timed(shell, pipeline)
                                 : run_pipeline(shell, pipeline, false, NULL));
        }
    }
}

/* If something must follow a pipeline's end, a second shell waits for it. */
static int run_in_background(Shell *shell, const Chain *chain)
{
    const Pipeline *first = LIST_FIRST_OF(&chain->pipelines, Pipeline, link);
    Command command;

    if (!first->link.next && !first->timed) {
        return run_pipeline(shell, first, true, NULL);
    }
    jobs_collect(shell);
    command_prepare_chain(&command, shell, chain);
    return run_plan(&(Plan){ shell, chain->source, .background = true,
                             .commands = &command, .count = 1 });
}

void execute_line(Shell *shell, const List *chains)
{
    LIST_FOR_EACH (chain, chains, Chain, link) {
        if (!chain->background) {
            run_in_foreground(shell, chain);
        } else if (may_go_on(shell)) {
            shell_set_status(shell, run_in_background(shell, chain));
        }
    }
    if (shell->interrupted) {
        shell_set_status(shell, STATUS_SIGNAL + SIGINT);
    }
}
