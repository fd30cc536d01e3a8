/*
 * A VPE's performance counters, for whoever holds the VPE
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_COUNTERS_H
#define KERNEL_COUNTERS_H

#include "objects.h"

/* Takes the last reading of a VPE whose DTU is about to be reset. */
void counters_keep(Vpe *vpe);

#endif
