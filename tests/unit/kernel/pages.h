/*
 * What a paged core's tables show, and that its grants say the same
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_KERNEL_PAGES_H
#define TESTS_UNIT_KERNEL_PAGES_H

#include "tests/unit/kernel/board.h"

/* A page's entry in a paged core's tables, or zero */
uint64_t page_entry(const Core *core, uint64_t address);
uint64_t page_entry_below(uint64_t root_frame, uint64_t address);
uint64_t frame_of(uint64_t entry);

/* Each core is granted just what its page tables show, and those to read. */
void grants_check(void);

/* For a new boot: the next check takes nothing as checked already. */
void grants_forget(void);

#endif
