/*
 * The shell under the control of a program on the host, which is Python's
 * skerry.Machine. tools/skerry/running/remote.py is the other end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_REMOTE_H
#define SHELL_REMOTE_H

#include "userland/shell/shell.h"

#define REMOTE_OPTION "--remote"

/* Runs what -c would take, and returns its status. */
typedef int RunText(Shell *shell, char *text);

/* Serves the requests on standard input, and returns the shell's status. */
int remote_serve(Shell *shell, RunText *run_text);

#endif
