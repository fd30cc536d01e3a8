/*
 * What the kernel needs of the core that it runs on
 *
 * x86/ provides it in the machine, and the unit tests do on the host.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_PLATFORM_H
#define KERNEL_PLATFORM_H

#include "abi/dtu.h"

#if !__STDC_HOSTED__
#include "x86/platform.h"
#else

DtuRegisters *platform_registers(void);
Status platform_run(DtuOpcode opcode, unsigned endpoint);

/* Between the kernel's pointers and the addresses that its DTU understands */
uint64_t platform_address(const void *pointer);
const void *platform_pointer(uint64_t address);

_Noreturn void platform_halt(void);

#endif

#endif
