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

static uint64_t last_id;

static Quota *payer_of(const Quota *quota)
{
    return (Quota *)quota_pool.entries + quota->payer;
}

Status quota_check_beside(const Quota *quota, Resources wanted, Quota *other,
                          Resources granted)
{
    Status status;

    quota_charge(other, granted);
    status = quota_check(quota, wanted);
    quota_refund(other, granted);
    return status;
}

static Quota *quota_add(Quota *parent, Resources limit, bool is_shared)
{
    Quota *quota = pool_take(&quota_pool);
    bool is_topmost = !parent || !parent->parent;

    quota->parent = parent;
    quota->limit = limit;
    quota->is_shared = is_shared;
    quota->id = ++last_id;
    quota->depth = (parent ? parent->depth : 0) + is_shared;
    quota->payer = is_shared || is_topmost ? quota - (Quota *)quota_pool.entries
                                           : parent->payer;
    return quota;
}

Quota *quota_create(Quota *parent, Resources limit)
{
    if (parent) {
        quota_charge(parent, limit);
    }
    return quota_add(parent, limit, false);
}

void quota_destroy(Quota *quota)
{
    ASSERT(!quota->used.memory && !quota->used.objects && !quota->used.vpes);
    if (!quota->is_shared) {
        quota_refund(quota->parent, quota->limit);
    }
    pool_return(&quota_pool, quota);
}

Quota *quota_first_payer(const Quota *quota)
{
    Quota *payer = payer_of(quota);

    while (payer->depth > 1) {
        payer = payer_of(payer->parent);
    }
    return payer;
}

const Quota *quota_outermost_shared(const Quota *quota)
{
    quota = quota_first_payer(quota);
    return quota->is_shared ? quota : NULL;
}

void quota_describe_payer(const Quota *quota, PayerInfo *info)
{
    *info = (PayerInfo){ 0 };
    for (quota = payer_of(quota); quota->depth > 1;
         quota = payer_of(quota->parent)) {
        info->levels[quota->depth - 1] =
            (PayerLevel){ quota->id, quota->limit };
    }
    info->levels[0] = (PayerLevel){ quota->id, quota->limit };
}

static Status decode_part(Call *call, const DeriveQuotaCall *arguments,
                          const Quota *parent)
{
    const Resources capability = { .objects = 1 };

    TRY(refuse(
        call, &arguments->memory,
        quota_check(parent, (Resources){ .memory = arguments->memory })));
    TRY(refuse(call, &arguments->objects,
               quota_check_beside(parent,
                                  (Resources){ .objects = arguments->objects },
                                  call->caller->quota, capability)));
    return refuse(call, &arguments->vpes,
                  quota_check(parent, (Resources){ .vpes = arguments->vpes }));
}

Status sys_derive_quota(Call *call, const DeriveQuotaCall *arguments)
{
    Resources part = { arguments->memory, arguments->objects, arguments->vpes };
    Cap *parent;
    Cap *cap;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_cap(call, &arguments->quota, CAP_QUOTA, 0, &parent));
    TRY(decode_rights(call, &arguments->rights, RIGHTS_ALL));
    TRY(decode_part(call, arguments, parent->quota));

    cap = cap_create_root(call->caller, arguments->destination, CAP_QUOTA,
                          arguments->rights & parent->rights, parent);
    cap->quota = quota_create(parent->quota, part);
    return ERR_NONE;
}

Status sys_share_quota(Call *call, const ShareQuotaCall *arguments)
{
    Resources limit = { arguments->memory, arguments->objects,
                        arguments->vpes };
    Cap *parent;
    Cap *cap;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_cap(call, &arguments->quota, CAP_QUOTA, 0, &parent));
    TRY(decode_rights(call, &arguments->rights, RIGHTS_ALL));
    if (parent->quota->depth == QUOTA_MAX_DEPTH) {
        return refuse(call, &arguments->quota, ERR_QUOTA_TOO_DEEP);
    }

    cap = cap_create_root(call->caller, arguments->destination, CAP_QUOTA,
                          arguments->rights & parent->rights, parent);
    cap->quota = quota_add(parent->quota, limit, true);
    quota_describe_payer(cap->quota, CALL_RESULT(call, payer));
    return ERR_NONE;
}
