/*
 * Quotas of DRAM, kernel objects and VPEs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "call.h"
#include "cap.h"
#include "panic.h"
#include "pool.h"
#include "quota.h"

Status quota_check(const Quota *quota, Resources wanted)
{
    if (wanted.objects > quota->limit.objects - quota->used.objects) {
        return ERR_OBJECT_QUOTA;
    }
    if (wanted.memory > quota->limit.memory - quota->used.memory) {
        return ERR_MEMORY_QUOTA;
    }
    if (wanted.vpes > quota->limit.vpes - quota->used.vpes) {
        return ERR_VPE_QUOTA;
    }
    return ERR_NONE;
}

void quota_charge(Quota *quota, Resources amount)
{
    ASSERT(quota_check(quota, amount) == ERR_NONE);
    quota->used.memory += amount.memory;
    quota->used.objects += amount.objects;
    quota->used.vpes += amount.vpes;
}

void quota_refund(Quota *quota, Resources amount)
{
    quota->used.memory -= amount.memory;
    quota->used.objects -= amount.objects;
    quota->used.vpes -= amount.vpes;
}

Quota *quota_create(Quota *parent, Resources limit)
{
    Quota *quota = pool_take(&quota_pool);

    quota->parent = parent;
    quota->limit = limit;
    if (parent) {
        quota_charge(parent, limit);
    }
    return quota;
}

void quota_destroy(Quota *quota)
{
    ASSERT(!quota->used.memory && !quota->used.objects && !quota->used.vpes);
    quota_refund(quota->parent, quota->limit);
    pool_return(&quota_pool, quota);
}

static Status decode_share(Call *call, const DeriveQuotaCall *arguments,
                           const Quota *parent)
{
    /* The new capability itself may be charged to the same quota. */
    uint64_t own = parent == call->caller->quota;
    uint64_t objects = min_u64(arguments->objects, KERNEL_MAX_OBJECTS + 1);

    TRY(refuse(
        call, &arguments->memory,
        quota_check(parent, (Resources){ .memory = arguments->memory })));
    TRY(refuse(call, &arguments->objects,
               quota_check(parent, (Resources){ .objects = objects + own })));
    return refuse(call, &arguments->vpes,
                  quota_check(parent, (Resources){ .vpes = arguments->vpes }));
}

Status sys_derive_quota(Call *call, const DeriveQuotaCall *arguments)
{
    Resources share = { arguments->memory, arguments->objects,
                        arguments->vpes };
    Cap *parent;
    Cap *cap;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_cap(call, &arguments->quota, CAP_QUOTA, 0, &parent));
    TRY(decode_rights(call, &arguments->rights, RIGHTS_ALL));
    TRY(decode_share(call, arguments, parent->quota));

    cap = cap_create_root(call->caller, arguments->destination, CAP_QUOTA,
                          arguments->rights & parent->rights, parent);
    cap->quota = quota_create(parent->quota, share);
    return ERR_NONE;
}
