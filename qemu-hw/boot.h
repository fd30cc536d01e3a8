/*
 * The boot loader, which stands in for firmware at each reset
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_BOOT_H
#define SKERRY_BOOT_H

#include "hw/boards.h"

#include "element.h"

/* Loads the modules and the kernel into cleared memories, and starts PE 0. */
void skerry_boot(const MachineState *machine, SkerryElement *dram,
                 Error **errp);

bool skerry_has_modules(void);

#endif
