/*
 * Quotas of DRAM, kernel objects and VPEs
 *
 * A part that is split off is charged to its parent in full, so whatever a
 * quota still allows is really there.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_QUOTA_H
#define KERNEL_QUOTA_H

#include "objects.h"

Quota *quota_create(Quota *parent, Resources limit);
void quota_destroy(Quota *quota);

/* Says which resource is short. */
Status quota_check(const Quota *quota, Resources wanted);
void quota_charge(Quota *quota, Resources amount);
void quota_refund(Quota *quota, Resources amount);

#endif
