/*
 * The memory of a paged VPE that never faults (thesis 5.9.5)
 *
 * The kernel allocates it, charges the VPE for it, and maps it where MAP does
 * not reach: the helper, the pages that it shares with the program, and all
 * receive buffers. So a message never waits for a pager, and no pager has to
 * know.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_PINNED_H
#define KERNEL_PINNED_H

#include "objects.h"

/* The most that a new VPE's address space costs. `frames` are free. */
Status pinned_plan_space(Frames *frames, Resources *cost);
void pinned_create_space(Vpe *vpe, Frames frames);
void pinned_free_space(Vpe *vpe);

/* Where in DRAM an address below LAYOUT_START_INFO is */
uint64_t pinned_dram_address(const Vpe *vpe, uint64_t address);

/* Checks that the buffer can be had, and puts its place into the config. */
Status pinned_plan_buffer(const Binding *binding, ReceiveConfig *config);
void pinned_create_buffer(Binding *binding, const ReceiveConfig *config);
void pinned_free_buffer(Binding *binding);

#endif
