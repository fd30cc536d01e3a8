/*
 * kernel/platform.h on an x86-64 core
 *
 * It is inline, since every DTU command passes here and QEMU's returns are
 * slow.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_X86_PLATFORM_H
#define KERNEL_X86_PLATFORM_H

#include "kernel/x86/core.h"
#include "util/doorbell.h"

static inline DtuRegisters *platform_registers(void)
{
    return (DtuRegisters *)(KERNEL_BASE + LAYOUT_DTU_PROGRAM);
}

static inline Status platform_run(DtuOpcode opcode, unsigned endpoint)
{
    return doorbell_run(platform_registers(), opcode, endpoint);
}

static inline uint64_t platform_address(const void *pointer)
{
    return (uint64_t)pointer - KERNEL_BASE;
}

static inline const void *platform_pointer(uint64_t address)
{
    return (const void *)(KERNEL_BASE + address);
}

_Noreturn void platform_halt(void);

#endif
