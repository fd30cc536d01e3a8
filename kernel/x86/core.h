/*
 * Where the kernel lies in its core's address space
 *
 * It runs far above any user program, so that a breakpoint in it is hit by no
 * other core. Nothing else is mapped, and so a null pointer faults.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_CORE_H
#define KERNEL_CORE_H

#define KERNEL_BASE 0xffffffff80000000
#define KERNEL_LOAD_ADDRESS 0x100000

#ifndef __ASSEMBLER__

#include "util/x86.h"

/* Called by entry.S */
_Noreturn void kernel_main(void);
_Noreturn void kernel_exception(const ExceptionFrame *frame);

#endif

#endif
