/*
 * The shell's arguments, its start, and its loop over lines
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "skerry/capability.h"
#include "userland/shell/builtins/builtins.h"
#include "userland/shell/execute.h"
#include "userland/shell/jobs.h"
#include "userland/shell/prompt.h"
#include "userland/shell/syntax/parser.h"
#include "userland/shell/remote.h"

#define USAGE "usage: shell [-c LINE [NAME] | FILE] [ARGUMENT]..."

/* Without it in LANG, BusyBox shows each accent in a name as "??". */
#define LOCALE "C.UTF-8"

static void export_default(Variables *variables, const char *name,
                           const char *value)
{
    if (!variables_get(variables, name)) {
        variables_set(variables, name, value);
        variables_assign(variables, name)->exported = true;
    }
}

/* Only a shell that init started has neither a directory nor an environment. */
static bool is_first_shell(const Variables *variables)
{
    Selector files;

    return !variables_get(variables, "PWD") &&
           grant_find("files", &files) == ERR_NONE;
}

static void shell_init(Shell *shell, const char *name)
{
    Variables *variables = &shell->variables;

    for (char **entry = environ; *entry; entry++) {
        if (name_length(*entry)) {
            variables_assign(variables, *entry)->exported = true;
        }
    }
    variables_unset(variables, "IFS");
    variables_set(variables, "IFS", " \t\n");
    variables_set(variables, "?", "0");
    variables_set(variables, "0", name);
    variables_set_number(variables, "$", vpe_own_id());
    if (is_first_shell(variables)) {
        export_default(variables, "HOME", "/home");
        export_default(variables, "LANG", LOCALE);
        export_default(variables, "TERM", "xterm");
        (void)vfs_change_directory(VFS_CWD, variables_get(variables, "HOME"));
    }
    export_default(variables, "PATH", DEFAULT_PATH);
    directory_init(shell);
    shell->hears_interrupts = isatty(FD_INPUT);
}

static void run_lines(Shell *shell, Source *source)
{
    Lexer lexer = { .source = source };
    List chains;

    while (!shell->exiting) {
        ParseResult result = parse_line(&lexer, &chains);

        shell->line_number = lexer.line_number;
        shell->interrupted = false;
        switch (result) {
        case PARSE_LINE:
            execute_line(shell, &chains);
            shell->exiting |= shell->interrupted && !shell->interactive;
            break;
        case PARSE_CANCELLED:
            shell_set_status(shell, STATUS_SIGNAL + SIGINT);
            break;
        case PARSE_FAILED:
            shell_complain(shell, "%s", lexer.error);
            shell_set_status(shell, STATUS_MISUSE);
            shell->exiting = !shell->interactive;
            break;
        case PARSE_END:
            shell->exiting = true;
            break;
        }
    }
    lexer_reset(&lexer);
    jobs_collect(shell);
}

static int run_stream(Shell *shell, FILE *stream)
{
    StreamSource source;

    if (!stream) {
        out_of_memory();
    }
    run_lines(shell, stream_source_init(&source, stream));
    return shell->status;
}

static int run_text(Shell *shell, char *text)
{
    if (!*text) {
        return STATUS_SUCCESS;
    }
    FILE *stream = fmemopen(text, strlen(text), "r");
    int status = run_stream(shell, stream);

    (void)fclose(stream);
    return status;
}

/* Unbuffered, so that each command can read on from the end of its line */
static int run_standard_input(Shell *shell)
{
    static Prompt prompt;
    Source *source = prompt_init(&prompt, shell);

    if (!source) {
        setbuf(stdin, NULL);
        return run_stream(shell, stdin);
    }
    run_lines(shell, source);
    return shell->status;
}

static int run_file(Shell *shell, const char *path)
{
    int fd;
    Status status =
        vfs_open(VFS_CWD, path, OPEN_READ | OPEN_CLOSE_ON_EXEC, 0, &fd);
    FileInfo info;

    if (status == ERR_NONE && file_stat(fd, &info) == ERR_NONE &&
        (info.mode & MODE_TYPE_MASK) == MODE_DIRECTORY) {
        status = ERR_IS_DIRECTORY;
    }
    if (status != ERR_NONE) {
        shell_complain(shell, "%s: %s", path, status_text(status));
        return status == ERR_NOT_FOUND ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    }
    if (file_is_binary(fd)) {
        shell_complain(shell, "%s: not a script: this is not text in UTF-8",
                       path);
        return STATUS_CANNOT_RUN;
    }
    shell->script = path;
    return run_stream(shell, fdopen(fd, "r"));
}

/* The first word is $0. */
static void set_parameters(Shell *shell, char **words)
{
    if (*words) {
        variables_set(&shell->variables, "0", *words++);
    }
    for (; *words; words++) {
        strings_add_copy(&shell->variables.arguments, *words);
    }
}

static bool is_option(const char *word, const char *option)
{
    return word && strcmp(word, option) == 0;
}

static char **take_parent_variables(Shell *shell, char **words)
{
    for (; *words && !is_option(*words, "-c"); words++) {
        variables_assign(&shell->variables, *words);
    }
    (void)string_to_number(variables_get(&shell->variables, "?"),
                           &shell->status);
    return words;
}

int main(int argc, char **argv)
{
    static Shell shell;
    char **words = argv + (argc > 0);

    setlocale(LC_CTYPE, LOCALE);
    shell_init(&shell, argc > 0 ? argv[0] : "shell");
    if (is_option(*words, SUBSHELL_OPTION)) {
        words = take_parent_variables(&shell, words + 1);
    }
    if (is_option(*words, "-c") && words[1]) {
        set_parameters(&shell, words + 2);
        return run_text(&shell, words[1]);
    }
    if (is_option(*words, REMOTE_OPTION)) {
        return remote_serve(&shell, run_text);
    }
    if (is_option(*words, "--")) {
        words++;
    } else if (*words && **words == '-') {
        shell_complain(&shell, "%s: " USAGE, *words);
        return STATUS_MISUSE;
    }
    set_parameters(&shell, words);
    return *words ? run_file(&shell, *words) : run_standard_input(&shell);
}
