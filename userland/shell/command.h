/*
 * A stage of a pipeline, from its expansion until it runs or has failed
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_COMMAND_H
#define SHELL_COMMAND_H

#include "skerry/accelerator.h"
#include "userland/shell/descriptors.h"
#include "userland/shell/shell.h"

typedef enum CommandKind {
    COMMAND_DONE, /* it has failed, or there is nothing to run */
    COMMAND_BUILTIN,
    COMMAND_PROGRAM,
} CommandKind;

typedef struct Command {
    Shell *shell;
    CommandKind kind;
    const Stage *stage; /* NULL for a subshell that runs a whole chain */
    char *name;
    Strings arguments;
    Descriptors descriptors;

    /* The shell's, or `scope` if assignments come before the command */
    const Variables *variables;
    Variables scope;

    /* Of a COMMAND_BUILTIN */
    const struct Builtin *builtin;

    /* Of a COMMAND_PROGRAM */
    char *path;
    char *place; /* the word after "@", or NULL */
    Placement placement;
    unsigned priority; /* unless the shell's own is lower */
    bool has_priority; /* from a prefix */
    Strings opened;    /* names of services */
    Strings served;
    struct Confinement *confinement; /* NULL without that prefix */
    Vpe vpe;
    bool reserved; /* it has a VPE, and has not started */

    /* Of one whose file describes an accelerator; NULL for any other */
    AcceleratorDescription *accelerator;
    bool is_linked[STREAM_PORTS]; /* to a neighbour, without a descriptor */

    bool is_stack_program;

    /* Kept until the pipeline runs, since they may go into one of its pipes */
    Text output;
    Text errors;
    int status;
} Command;

/*
 * Expands the stage and finds what it names. Only a command that is `alone` in
 * the foreground can change the shell. A Command must not move.
 */
void command_prepare(Command *command, Shell *shell, const Stage *stage,
                     bool alone);

/* Prepares a second shell, which runs a chain with this one's variables. */
void command_prepare_chain(Command *command, Shell *shell, const Chain *chain);

/* Opens the files that the stage's redirections name. */
void command_redirect(Command *command);

/* Ends the command with a message and a status, which it returns. */
PRINTF_LIKE(3)
int command_fail(Command *command, int status, const char *format, ...);

void command_free(Command *command);

#endif
