/*
 * The end, for a bug of our own or a machine that cannot boot
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_PANIC_H
#define KERNEL_PANIC_H

#include "abi/error.h"

__attribute__((format(printf, 1, 2))) _Noreturn void panic(const char *format,
                                                           ...);

/* For what the kernel's own bookkeeping guarantees. Never for bad input. */
#define ASSERT(condition) \
    ((condition) ? (void)0 : panic("%s: %s fails", __func__, #condition))

#endif
