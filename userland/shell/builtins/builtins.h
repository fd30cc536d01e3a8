/*
 * The commands that the shell runs itself
 *
 * A builtin writes to its Command's `output` and returns its status. In a
 * pipeline or in the background it runs in a second shell, as POSIX has it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_BUILTINS_H
#define SHELL_BUILTINS_H

#include "userland/shell/command.h"

typedef struct Builtin {
    const char *name;
    int (*run)(Command *command);
    const char *operands;
    const char *summary;
    bool stays_in_shell; /* a second one would lack the jobs or the history */
} Builtin;

/* NULL if the arguments call for a program */
const Builtin *builtin_find(const Strings *arguments);

/* Adds the names of the builtins and the keywords. */
void builtins_list(Strings *names);

/* Fails with the builtin's synopsis. */
int builtin_usage(Command *command);

/* directory.c */
void directory_init(Shell *shell);

/* An absolute path without "." or "..", from the text alone, to be freed */
char *path_from(const char *directory, const char *target);
int builtin_cd(Command *command);
int builtin_pwd(Command *command);

/* mount.c */
int builtin_mount(Command *command);
int builtin_umount(Command *command);

/* snapshot.c */
int builtin_snapshot(Command *command);

/* control.c */
int builtin_jobs(Command *command);
int builtin_kill(Command *command);
int builtin_wait(Command *command);

#endif
