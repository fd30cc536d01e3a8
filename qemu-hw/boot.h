/*
 * The boot loader
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_BOOT_H
#define SKERRY_BOOT_H

#include "element.h"

/* Loads the modules and the kernel into cleared memories, and starts PE 0. */
void skerry_boot(const char *kernel, SkerryElement *dram, Error **errp);

#endif
