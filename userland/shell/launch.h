/*
 * Starts a COMMAND_PROGRAM through the process server, in three steps
 *
 * There is no fork. The shell makes a VPE, loads the program into it and hands
 * it its files and services, all from outside (thesis 3.5.3, 4.6.2).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_LAUNCH_H
#define SHELL_LAUNCH_H

#include "userland/shell/command.h"

/* Makes the VPE, in the job of that process. If it fails, it has said why. */
bool launch_reserve(Command *command, uint32_t job);

/* These two fail as by command_fail. */
void launch_load(Command *command);
void launch_start(Command *command, bool is_counted);

/* Their causes in words. The VPE's capabilities go with the process server. */
const char *launch_explain(Status status);

/* Discards the VPE, if the command has one and has not started. */
void launch_abandon(Command *command);

#endif
