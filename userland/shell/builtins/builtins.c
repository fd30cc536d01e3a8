/*
 * The table of builtins, and those that are a few lines each
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/builtins/builtins.h"

#include <string.h>

#include "skerry/trace.h"
#include "userland/shell/syntax/lexer.h"

#define HELP_COLUMN 28

static int builtin_help(Command *command);

int builtin_usage(Command *command)
{
    const Builtin *builtin = command->builtin;

    return command_fail(command, STATUS_MISUSE, "usage: %s%s%s", builtin->name,
                        *builtin->operands ? " " : "", builtin->operands);
}

/* Leaves `number` as it is if there is no operand. */
static bool take_optional_number(const Command *command, int *number)
{
    const Strings *arguments = &command->arguments;

    return arguments->count == 1 ||
           (arguments->count == 2 &&
            string_to_number(arguments->items[1], number));
}

static int builtin_nothing(Command *command)
{
    return STATUS_SUCCESS;
}

static bool is_flag_n(const char *argument)
{
    return argument && strcmp(argument, "-n") == 0;
}

static int builtin_echo(Command *command)
{
    char **words = command->arguments.items + 1;
    bool newline = !is_flag_n(*words);

    for (words += !newline; *words; words++) {
        text_append(&command->output, *words);
        text_append(&command->output, words[1] ? " " : "");
    }
    text_append(&command->output, newline ? "\n" : "");
    return STATUS_SUCCESS;
}

static int builtin_exit(Command *command)
{
    Shell *shell = command->shell;
    int status = shell->status;

    if (!take_optional_number(command, &status)) {
        shell->exiting = !shell->interactive;
        return builtin_usage(command);
    }
    shell->exiting = true;
    return status & 0xff;
}

static void add_export_line(Text *output, const char *assignment)
{
    const char *value = strchr(assignment, '=') + 1;

    text_printf(output, "export %.*s'", (int)(value - assignment), assignment);
    for (; *value; value++) {
        if (*value == '\'') {
            text_append(output, "'\\'");
        }
        text_add(output, *value);
    }
    text_append(output, "'\n");
}

static int list_exported(Command *command)
{
    Strings environment = { 0 };

    variables_list(&command->shell->variables, true, &environment);
    strings_sort(&environment);
    for (size_t i = 0; i < environment.count; i++) {
        add_export_line(&command->output, environment.items[i]);
    }
    strings_free(&environment);
    return STATUS_SUCCESS;
}

static bool check_name(Command *command, const char *word, bool with_value)
{
    size_t length = name_length(word);

    if (length && (!word[length] || (with_value && word[length] == '='))) {
        return true;
    }
    command_fail(command, STATUS_MISUSE, "%s: '%s' is no variable's name",
                 command->name, word);
    return false;
}

static int builtin_export(Command *command)
{
    if (command->arguments.count == 1) {
        return list_exported(command);
    }
    for (char **word = command->arguments.items + 1; *word; word++) {
        if (check_name(command, *word, true)) {
            variables_assign(&command->shell->variables, *word)->exported =
                true;
        }
    }
    return command->status;
}

static int builtin_unset(Command *command)
{
    for (char **word = command->arguments.items + 1; *word; word++) {
        if (check_name(command, *word, false)) {
            variables_unset(&command->shell->variables, *word);
        }
    }
    return command->status;
}

static int builtin_shift(Command *command)
{
    Strings *parameters = &command->shell->variables.arguments;
    int count = 1;

    if (!take_optional_number(command, &count)) {
        return builtin_usage(command);
    }
    if ((size_t)count > parameters->count) {
        return command_fail(command, STATUS_FAILURE,
                            "shift: there are only %zu arguments",
                            parameters->count);
    }
    while (count--) {
        strings_remove(parameters, 0);
    }
    return STATUS_SUCCESS;
}

static int builtin_history(Command *command)
{
    const History *history = command->shell->history;

    if (command->arguments.count > 1) {
        return builtin_usage(command);
    }
    for (size_t i = 0; history && i < history->lines.count; i++) {
        text_printf(&command->output, "%5zu  %s\n", history->forgotten + i + 1,
                    history->lines.items[i]);
    }
    return STATUS_SUCCESS;
}

static int builtin_region(Command *command)
{
    char **words = command->arguments.items;
    Status (*mark)(const char *name) = NULL;

    if (command->arguments.count == 3 && strcmp(words[1], "begin") == 0) {
        mark = trace_region_begin;
    } else if (command->arguments.count == 3 && strcmp(words[1], "end") == 0) {
        mark = trace_region_end;
    } else {
        return builtin_usage(command);
    }
    if (mark(words[2]) != ERR_NONE) {
        return command_fail(command, STATUS_MISUSE,
                            "region: a name has 1 to 32 bytes");
    }
    return STATUS_SUCCESS;
}

static const Builtin builtins[] = {
    { "cd", builtin_cd, "[DIRECTORY | -]", "change the directory", false },
    { "pwd", builtin_pwd, "[-P]", "print it", false },
    { "echo", builtin_echo, "[-n] WORD...", "print words", false },
    { "export", builtin_export, "[NAME[=VALUE]]...",
      "pass variables to commands, or list them", false },
    { "unset", builtin_unset, "NAME...", "remove variables", false },
    { "shift", builtin_shift, "[COUNT]", "drop a script's first arguments",
      false },
    { "jobs", builtin_jobs, "", "list the jobs in the background", true },
    { "wait", builtin_wait, "[ID | %JOB]...", "wait for them", false },
    { "kill", builtin_kill, "[-SIGNAL] ID | %JOB...",
      "end them; kill --server NAME ends a server", true },
    { "history", builtin_history, "", "list the lines typed so far", true },
    { "region", builtin_region, "begin | end NAME",
      "mark it for --stats and --trace", false },
    { "mount", builtin_mount, "SERVICE PATH",
      "show a further file server there", false },
    { "umount", builtin_umount, "PATH", "take it away again", false },
    { "snapshot", builtin_snapshot, "", "save the machine, for --resume",
      true },
    { "help", builtin_help, "", "print this page", false },
    { ":", builtin_nothing, "", "do nothing", false },
    { "exit", builtin_exit, "[STATUS]", "leave the shell; so does Ctrl-D",
      false },
};

/* The parser knows these, since they are about the command after them. */
static const Builtin keywords[] = {
    { "time", NULL, "PIPELINE", "say how long it took, and what it did",
      false },
    { "serve", NULL, "NAME COMMAND", "start a server for a new service",
      false },
    { "with", NULL, "NAME[,NAME] COMMAND", "let the command use services",
      false },
    { "confine", NULL, "[OPTION]... COMMAND",
      "let it reach nothing but:", false },
};

static const Builtin confine_options[] = {
    { "", NULL, " -r DIR, -w DIR", "a directory to read, or also to change",
      false },
    { "", NULL, " -s", "/bin, /dev and /lib, to read", false },
    { "", NULL, " -m SIZE, -o N, -v N", "so much memory, objects and VPEs",
      false },
};

static void add_help_lines(Text *output, const Builtin *table, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        text_printf(output, "  %s %-*s %s\n", table[i].name,
                    HELP_COLUMN - 1 - (int)strlen(table[i].name),
                    table[i].operands, table[i].summary);
    }
}

static int builtin_help(Command *command)
{
    Text *output = &command->output;

    text_append(output,
                "Each stage of a pipeline gets a free core, or else shares "
                "one. 'lspe' shows\nthe cores, 'ps' what runs on them, and "
                "'ls /bin' the programs. Those in /accel,\nand 'offload', run "
                "on accelerators.\n\n");
    text_printf(output, "  %-*s %s\n", HELP_COLUMN, "@KIND COMMAND",
                "run it on that kind or group of PEs");
    text_printf(output, "  %-*s %s\n", HELP_COLUMN, "@pe=N COMMAND",
                "run it on that PE, and keep it there");
    text_printf(output, "  %-*s %s\n", HELP_COLUMN, "@priority=N COMMAND",
                "run it at that priority; higher runs first");
    add_help_lines(output, keywords, LENGTH_OF(keywords));
    add_help_lines(output, confine_options, LENGTH_OF(confine_options));
    add_help_lines(output, builtins, LENGTH_OF(builtins));
    text_append(output,
                "\nAs in sh:  |  <  >  >>  2>  2>&1  ;  &&  ||  &  !  '...'  "
                "\"...\"  $NAME  ~  *\nLoops, functions and $(...) are left "
                "to BusyBox's sh.\n");
    return STATUS_SUCCESS;
}

/* Other options than -n are left to the program, so that the two agree. */
static bool echo_has_options(const Strings *arguments)
{
    const char *word = arguments->items[1 + is_flag_n(arguments->items[1])];

    return word && word[0] == '-' && word[1] && strchr("neE", word[1]);
}

static bool is_left_to_program(const Builtin *builtin, const Strings *arguments)
{
    return (builtin->run == builtin_echo && echo_has_options(arguments)) ||
           (builtin->run == builtin_mount && arguments->count == 1);
}

const Builtin *builtin_find(const Strings *arguments)
{
    for (size_t i = 0; i < LENGTH_OF(builtins); i++) {
        const Builtin *builtin = &builtins[i];

        if (strcmp(builtin->name, arguments->items[0]) == 0) {
            return is_left_to_program(builtin, arguments) ? NULL : builtin;
        }
    }
    return NULL;
}

void builtins_list(Strings *names)
{
    for (size_t i = 0; i < LENGTH_OF(builtins); i++) {
        strings_add_copy(names, builtins[i].name);
    }
    for (size_t i = 0; i < LENGTH_OF(keywords); i++) {
        strings_add_copy(names, keywords[i].name);
    }
}
