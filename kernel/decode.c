/*
 * Checks of the arguments that many system calls have
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "call.h"
#include "cap.h"
#include "quota.h"

static inline Status find_usable(const Vpe *vpe, uint64_t selector, Cap **cap)
{
    if (selector >= SELECTOR_LIMIT) {
        return ERR_BAD_SELECTOR;
    }
    *cap = cap_find(vpe, selector);
    if (!*cap) {
        return ERR_EMPTY_SELECTOR;
    }
    return (*cap)->is_dying ? ERR_REVOKED : ERR_NONE;
}

Status decode_any_cap(Call *call, const uint64_t *selector, Cap **cap)
{
    return refuse(call, selector, find_usable(call->caller, *selector, cap));
}

Status decode_cap(Call *call, const uint64_t *selector, CapType type,
                  unsigned rights, Cap **cap)
{
    TRY(refuse(call, selector, find_usable(call->caller, *selector, cap)));
    if ((*cap)->type != type) {
        return refuse(call, selector, ERR_WRONG_TYPE);
    }
    if (rights & ~(*cap)->rights) {
        return refuse(call, selector, ERR_NO_RIGHT);
    }
    return ERR_NONE;
}

Status decode_live_vpe(Call *call, const uint64_t *selector, Vpe **vpe)
{
    Cap *cap;

    TRY(decode_cap(call, selector, CAP_VPE, 0, &cap));
    *vpe = cap->vpe;
    return vpe_is_alive(*vpe) ? ERR_NONE : refuse(call, selector, ERR_VPE_DEAD);
}

Status decode_rights(Call *call, const uint64_t *rights, unsigned allowed)
{
    TRY(decode_range(call, rights, 0, RIGHTS_ALL));
    return *rights & ~allowed ? refuse(call, rights, ERR_NO_RIGHT) : ERR_NONE;
}

Status decode_sources(Call *call, const Vpe *vpe, const uint64_t *first,
                      unsigned count)
{
    Cap *cap;

    for (unsigned i = 0; i < count; i++) {
        TRY(refuse(call, first, find_usable(vpe, *first + i, &cap)));
    }
    return ERR_NONE;
}

Status decode_destinations(Call *call, const Vpe *vpe, const uint64_t *first,
                           unsigned count)
{
    if (count > 0 && !range_fits(*first, count, SELECTOR_LIMIT)) {
        return refuse(call, first, ERR_BAD_SELECTOR);
    }
    for (unsigned i = 0; i < count; i++) {
        if (cap_find(vpe, *first + i)) {
            return refuse(call, first, ERR_SELECTOR_IN_USE);
        }
    }
    return refuse(call, first,
                  quota_check(vpe->quota, (Resources){ .objects = count }));
}

Status decode_destination(Call *call, const uint64_t *selector)
{
    return decode_destinations(call, call->caller, selector, 1);
}

Status decode_receive_endpoint(Call *call, const uint64_t *endpoint)
{
    const Cap *gate;

    if (*endpoint >= call->caller->info.endpoints) {
        return refuse(call, endpoint, ERR_BAD_ENDPOINT);
    }
    gate = call->caller->bindings[*endpoint].gate;
    if (*endpoint != EP_REPLY && *endpoint != EP_HELPER_REPLY &&
        !(gate && gate->type == CAP_RECEIVE_GATE)) {
        return refuse(call, endpoint, ERR_NO_RECEIVE_ENDPOINT);
    }
    return ERR_NONE;
}
