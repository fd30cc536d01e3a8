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
#include "panic.h"

Quota *quota_create(Quota *parent, Resources limit);
void quota_destroy(Quota *quota);

/* The next one that is charged with it. There are QUOTA_MAX_DEPTH at most. */
static inline Quota *quota_drawn_on(const Quota *quota)
{
    return quota->is_shared ? quota->parent : NULL;
}

static inline Status quota_check_alone(const Quota *quota, Resources wanted)
{
    if (wanted.objects > quota->limit.objects - quota->used.objects) {
        return ERR_OBJECT_QUOTA;
    }
    if (wanted.memory > quota->limit.memory - quota->used.memory) {
        return ERR_MEMORY_QUOTA;
    }
    return wanted.vpes > quota->limit.vpes - quota->used.vpes ? ERR_VPE_QUOTA
                                                              : ERR_NONE;
}

/* Says which resource is short. */
static inline Status quota_check(const Quota *quota, Resources wanted)
{
    do {
        TRY(quota_check_alone(quota, wanted));
    } while ((quota = quota_drawn_on(quota)));
    return ERR_NONE;
}

/* For a call that charges two quotas, which may be one or draw on each other */
Status quota_check_beside(const Quota *quota, Resources wanted, Quota *other,
                          Resources granted);

static inline void quota_charge(Quota *quota, Resources amount)
{
    do {
        ASSERT(quota_check_alone(quota, amount) == ERR_NONE);
        quota->used.memory += amount.memory;
        quota->used.objects += amount.objects;
        quota->used.vpes += amount.vpes;
    } while ((quota = quota_drawn_on(quota)));
}

static inline void quota_refund(Quota *quota, Resources amount)
{
    do {
        quota->used.memory -= amount.memory;
        quota->used.objects -= amount.objects;
        quota->used.vpes -= amount.vpes;
    } while ((quota = quota_drawn_on(quota)));
}

/* The outermost shared quota that it is or lies in; NULL if there is none */
const Quota *quota_outermost_shared(const Quota *quota);

/* The first level of its PayerInfo */
Quota *quota_first_payer(const Quota *quota);

void quota_describe_payer(const Quota *quota, PayerInfo *info);

#endif
