/*
 * The only two programs that the kernel loads: the CU helper and init
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_LOADER_H
#define KERNEL_LOADER_H

#include "objects.h"

/* Keeps the helper's image, for all VPEs to come. */
void loader_init(const BootModule *helper);
void loader_install_helper(const Vpe *vpe);
uint64_t loader_helper_entry(void);

/* Returns the entry point. */
uint64_t loader_install_init(const Vpe *vpe, const BootModule *init);

#endif
