/*
 * Turns words into the strings that a command gets
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_EXPAND_H
#define SHELL_EXPAND_H

#include "userland/shell/syntax/tree.h"
#include "userland/shell/variables.h"

/* Expands a list of Words: ~, parameters, field splitting, then globs. */
void expand_words(const Variables *variables, const List *words,
                  Strings *fields);

/* These neither split nor glob. The caller frees the result. */
char *expand_string(const Variables *variables, const Word *word);
char *expand_assignment(const Variables *variables, const Word *word);

#endif
