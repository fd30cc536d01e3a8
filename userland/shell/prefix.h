/*
 * The prefixes of a stage: its PE, priority, services and confinement
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_PREFIX_H
#define SHELL_PREFIX_H

#include "userland/shell/command.h"

/* Expands a prefix and notes it in the command. It fails as by command_fail. */
void prefix_apply(Command *command, const Prefix *prefix);

#endif
