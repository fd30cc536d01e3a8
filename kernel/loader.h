/*
 * The only two programs that the kernel loads: the CU helper and init
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_LOADER_H
#define KERNEL_LOADER_H

#include "objects.h"

/* Keeps the helper's image for all VPEs to come. Paged ones share its text. */
void loader_init(const BootModule *helper, Quota *quota);
Frames loader_helper_text(void);
void loader_install_helper(const Vpe *vpe);
uint64_t loader_helper_entry(void);

/* Writes to a scratchpad, or to a paged VPE's pinned memory. */
void loader_write(const Vpe *vpe, uint64_t address, const void *data,
                  uint64_t size);

/* Returns the entry point. On a paged core, init gets flat memory. */
uint64_t loader_install_init(Vpe *vpe, const BootModule *init);

#endif
