/*
 * Quotas of DRAM, kernel objects and VPEs
 *
 * A part that is split off is charged to its parent in full, so whatever a
 * quota still allows is really there. A shared quota is only a limit: it draws
 * on its parent as it goes, and may find that empty.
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

/* For a call that charges two quotas, which may be one or draw on each other */
Status quota_check_beside(const Quota *quota, Resources wanted, Quota *other,
                          Resources granted);

void quota_charge(Quota *quota, Resources amount);
void quota_refund(Quota *quota, Resources amount);

/* The outermost shared quota that it is or lies in; NULL if there is none */
const Quota *quota_outermost_shared(const Quota *quota);

/* The first level of its PayerInfo */
Quota *quota_first_payer(const Quota *quota);

void quota_describe_payer(const Quota *quota, PayerInfo *info);

#endif
