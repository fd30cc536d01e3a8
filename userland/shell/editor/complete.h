/*
 * Finds what the Tab key can add to a line: a command's name, or a path
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_COMPLETE_H
#define SHELL_COMPLETE_H

#include "userland/shell/variables.h"

typedef struct Completer {
    const Variables *variables;
    Strings builtins;
} Completer;

typedef struct Completion {
    Strings candidates; /* sorted; the name of a directory ends in a slash */
    Text addition;      /* what they all go on with, quoted as the line needs */
} Completion;

/* Completes the word that the first `length` bytes of the line end in. */
Completion complete(const Completer *completer, const char *line,
                    size_t length);
void completion_free(Completion *completion);

#endif
