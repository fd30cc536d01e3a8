/*
 * That the DTUs hold just what the kernel believes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_KERNEL_DTUS_H
#define TESTS_UNIT_KERNEL_DTUS_H

/*
 * Checks every PE, bank and context. Returns how many calls the kernel has open
 * for their VPEs.
 */
unsigned dtus_check(void);

#endif
