/*
 * The source of an interactive shell: the line editor on the terminal
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_PROMPT_H
#define SHELL_PROMPT_H

#include "skerry/file.h"
#include "userland/shell/shell.h"

typedef struct Prompt {
    Source source;
    Shell *shell;
    Editor editor;
    TerminalModes modes; /* for commands, whatever the last one left behind */
} Prompt;

/* Makes the shell interactive. NULL if it is not on a terminal. */
Source *prompt_init(Prompt *prompt, Shell *shell);

#endif
