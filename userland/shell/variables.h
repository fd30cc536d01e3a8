/*
 * The shell's variables and positional parameters
 *
 * $?, $!, $$ and $0 are variables like any other, under names that no
 * assignment can spell.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_VARIABLES_H
#define SHELL_VARIABLES_H

#include "userland/shell/memory.h"

#define DEFAULT_PATH "/bin"

typedef struct Variable {
    Link link;
    char *name;
    char *value; /* NULL if it was exported but never set */
    bool exported;
} Variable;

typedef struct Variables {
    List list;         /* the oldest first */
    void *by_name;     /* for tsearch */
    Strings arguments; /* from $1 on */
} Variables;

/* NULL if the variable is not set */
const char *variables_get(const Variables *variables, const char *name);
void variables_set(Variables *variables, const char *name, const char *value);
void variables_set_number(Variables *variables, const char *name, long value);
void variables_unset(Variables *variables, const char *name);

/* A copy of $PATH, or of DEFAULT_PATH if that is not set, to be freed */
char *variables_search_path(const Variables *variables);

/* Takes NAME=VALUE, or a NAME that keeps its value. */
Variable *variables_assign(Variables *variables, const char *assignment);

/* Adds NAME=VALUE for each variable that is exported, or each that is not. */
void variables_list(const Variables *variables, bool exported, Strings *list);

/* Fills an empty `copy`. */
void variables_copy(Variables *copy, const Variables *variables);
void variables_free(Variables *variables);

#endif
