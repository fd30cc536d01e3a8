/*
 * Stages that run on no x86 core: description files, and stack programs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_ACCELERATOR_H
#define SHELL_ACCELERATOR_H

#include "userland/shell/command.h"

/*
 * Narrows the command's placement by its file's format. A description gives it
 * its `accelerator`. It fails as by command_fail.
 */
void stage_choose_pe(Command *command);

static inline bool stage_has_ports(const Command *command)
{
    return command->accelerator || command->is_stack_program;
}

/* Whether two stages that have their VPEs can do without a pipe between them */
bool stages_can_link(const Command *writer, const Command *reader);
Status stages_link(Command *writer, Command *reader);

/* It fails as by command_fail. */
void stage_load_with_ports(Command *command);

#endif
