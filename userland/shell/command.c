/*
 * Makes a Command of a stage: its words, its variables, its prefixes, and
 * the builtin or file that it names
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/command.h"

#include <stdlib.h>
#include <string.h>

#include "skerry/schedule.h"
#include "userland/shell/accelerator.h"
#include "userland/shell/builtins/builtins.h"
#include "userland/shell/confine.h"
#include "userland/shell/prefix.h"
#include "userland/shell/services.h"
#include "userland/shell/syntax/expand.h"

int command_fail(Command *command, int status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    shell_add_error(command->shell, &command->errors, format, arguments);
    va_end(arguments);
    command->kind = COMMAND_DONE;
    command->status = status;
    return status;
}

static void command_init(Command *command, Shell *shell, const Stage *stage)
{
    *command = (Command){
        .shell = shell,
        .stage = stage,
        .variables = &shell->variables,
        .placement = PLACEMENT_ANY_CORE,
        .priority = PRIORITY_PROGRAM,
    };
    descriptors_init(&command->descriptors);
}

void command_free(Command *command)
{
    descriptors_close(&command->descriptors);
    variables_free(&command->scope);
    strings_free(&command->arguments);
    strings_free(&command->opened);
    strings_free(&command->served);
    confinement_free(command->confinement);
    text_free(&command->output);
    text_free(&command->errors);
    free(command->name);
    free(command->path);
    free(command->place);
    free(command->accelerator);
}

static void assign(Variables *variables, const Stage *stage, bool export)
{
    LIST_FOR_EACH (word, &stage->assignments, Word, link) {
        char *assignment = expand_assignment(variables, word);

        variables_assign(variables, assignment)->exported |= export;
        free(assignment);
    }
}

static Status check_program(const char *path)
{
    FileInfo info;

    TRY(vfs_stat(VFS_CWD, path, VFS_FOLLOW, &info));
    switch (info.mode & MODE_TYPE_MASK) {
    case MODE_REGULAR:
        return info.mode & 0111 ? ERR_NONE : ERR_DENIED;
    case MODE_DIRECTORY:
        return ERR_IS_DIRECTORY;
    default:
        return ERR_NOT_EXECUTABLE;
    }
}

/* A file without the x permission is reported only if there is no better. */
static Status search_path(Command *command)
{
    char *directories = variables_search_path(command->variables);
    Status result = ERR_NOT_FOUND;

    for (char *rest = directories; rest && result != ERR_NONE;) {
        const char *directory = strsep(&rest, ":");

        free(command->path);
        command->path =
            string_format("%s/%s", *directory ? directory : ".", command->name);

        Status status = check_program(command->path);

        if (status == ERR_NONE || status == ERR_DENIED ||
            status == ERR_SERVER_GONE) {
            result = status;
        }
    }
    free(directories);
    return result;
}

static void find_program(Command *command)
{
    const char *name = command->name;
    bool is_path = strchr(name, '/');
    Status status = is_path ? check_program(name) : search_path(command);

    if (status == ERR_NONE) {
        command->path = is_path ? string_copy(name) : command->path;
        stage_choose_pe(command);
    } else if (status == ERR_DENIED) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "%s: not executable: it lacks the x permission", name);
    } else if (is_path || status == ERR_SERVER_GONE) {
        bool missing = status == ERR_NOT_FOUND || status == ERR_NOT_DIRECTORY;

        command_fail(command, missing ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN,
                     "%s: %s", name, status_text(status));
    } else if (check_program(name) == ERR_NONE) {
        command_fail(command, STATUS_NOT_FOUND,
                     "%s: command not found; did you mean ./%s?", name, name);
    } else {
        command_fail(command, STATUS_NOT_FOUND, "%s: command not found", name);
    }
}

/* In place of fork: the command becomes a shell that runs `line`. */
static void become_subshell(Command *command, const char *line,
                            const Strings *parameters)
{
    Strings arguments = { 0 };

    strings_add_copy(&arguments, SHELL_PATH);
    strings_add_copy(&arguments, SUBSHELL_OPTION);
    variables_list(command->variables, false, &arguments);
    strings_add_copy(&arguments, "-c");
    strings_add_copy(&arguments, line);
    strings_add_copy(&arguments, variables_get(command->variables, "0"));
    for (size_t i = 0; i < parameters->count; i++) {
        strings_add_copy(&arguments, parameters->items[i]);
    }
    strings_free(&command->arguments);
    command->arguments = arguments;
    command->path = string_copy(SHELL_PATH);
    command->kind = COMMAND_PROGRAM;
}

/* A prefix is about a PE or a VPE, so it asks for a program. */
static void resolve(Command *command, bool alone)
{
    const Builtin *builtin = list_is_empty(&command->stage->prefixes)
                                 ? builtin_find(&command->arguments)
                                 : NULL;

    if (!builtin) {
        find_program(command);
    } else if (alone || builtin->stays_in_shell) {
        command->kind = COMMAND_BUILTIN;
        command->builtin = builtin;
    } else {
        become_subshell(command, "\"$@\"", &command->arguments);
    }
}

void command_prepare(Command *command, Shell *shell, const Stage *stage,
                     bool alone)
{
    command_init(command, shell, stage);
    expand_words(&shell->variables, &stage->words, &command->arguments);
    if (!command->arguments.count) {
        if (alone) {
            assign(&shell->variables, stage, false);
        }
        return;
    }
    command->kind = COMMAND_PROGRAM;
    command->name = string_copy(command->arguments.items[0]);
    if (!list_is_empty(&stage->assignments)) {
        variables_copy(&command->scope, &shell->variables);
        assign(&command->scope, stage, true);
        command->variables = &command->scope;
    }
    LIST_FOR_EACH (prefix, &stage->prefixes, Prefix, link) {
        prefix_apply(command, prefix);
    }
    if (command->kind != COMMAND_DONE) {
        resolve(command, alone);
    }
}

void command_prepare_chain(Command *command, Shell *shell, const Chain *chain)
{
    command_init(command, shell, NULL);
    command->name = string_copy("shell");
    become_subshell(command, chain->source, &shell->variables.arguments);
    services_list(&shell->services, &command->opened);

    /* It stands in for this shell, so it can give what this one could. */
    command->priority = PRIORITY_HIGHEST;
}

static Status redirect(Command *command, const Redirection *redirection)
{
    char *target =
        expand_string(&command->shell->variables, redirection->target);
    Status status =
        descriptors_redirect(&command->descriptors, redirection->descriptor,
                             redirection->kind, target);

    if (status != ERR_NONE) {
        command_fail(command, STATUS_FAILURE, "%s: %s", target,
                     status_text(status));
    }
    free(target);
    return status;
}

void command_redirect(Command *command)
{
    if (!command->stage) {
        return;
    }
    LIST_FOR_EACH (redirection, &command->stage->redirections, Redirection,
                   link) {
        if (redirect(command, redirection) != ERR_NONE) {
            return;
        }
    }
}
