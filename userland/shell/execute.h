/*
 * Runs what the parser has read
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_EXECUTE_H
#define SHELL_EXECUTE_H

#include "userland/shell/shell.h"

/* Runs a list of Chains, up to an `exit` or Ctrl-C, and sets the status. */
void execute_line(Shell *shell, const List *chains);

#endif
