/*
 * The state of a shell, and what all of its parts need
 *
 * A line goes from a script or the prompt (editor/) through the parser
 * (syntax/) to execute.c. That makes a Command of each stage (command.h), runs
 * it here (builtins/) or has it started in a VPE of its own (launch.h), and
 * waits for the job (jobs.h).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_SHELL_H
#define SHELL_SHELL_H

#include "abi/error.h"
#include "userland/shell/editor/editor.h"
#include "userland/shell/variables.h"

#define SHELL_PATH "/bin/shell"

/* Before -c: NAME=VALUE for each variable that the environment does not hold */
#define SUBSHELL_OPTION "--subshell"

enum {
    STATUS_SUCCESS,
    STATUS_FAILURE,
    STATUS_MISUSE,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND,
    STATUS_SIGNAL, /* plus the signal's number */
};

typedef struct Shell {
    Variables variables;
    List jobs;     /* the oldest first */
    List services; /* those made by `serve` */
    History *history;
    char *directory; /* as the user got there, through symbolic links */
    int status;

    const char *script; /* NULL if the lines come from no file */
    unsigned line_number;

    bool interactive;
    bool hears_interrupts;
    bool interrupted; /* by Ctrl-C, so the rest of the line is dropped */
    bool exiting;
} Shell;

void shell_set_status(Shell *shell, int status);

/* Adds a line to `errors` that says who complains, and where in a script. */
void shell_add_error(const Shell *shell, Text *errors, const char *format,
                     va_list arguments);

/* Writes such a line to the shell's own standard error. */
PRINTF_LIKE(2) void shell_complain(const Shell *shell, const char *format, ...);

/* Writes the text and frees it. */
Status text_flush(Text *text, int fd);

/* Whether the start of an open file shows that it is no script */
bool file_is_binary(int fd);

#endif
