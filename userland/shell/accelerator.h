/*
 * Stages that are description files, and run on stream accelerators
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_ACCELERATOR_H
#define SHELL_ACCELERATOR_H

#include "userland/shell/command.h"

/*
 * If the command's file is a description, gives it its `accelerator` and its
 * placement. It fails as by command_fail.
 */
void stage_find_accelerator(Command *command);

/* Whether two stages that have their VPEs can do without a pipe between them */
bool stages_can_link(const Command *writer, const Command *reader);
Status stages_link(Command *writer, Command *reader);

/* It fails as by command_fail. */
void stage_load_accelerator(Command *command);

#endif
