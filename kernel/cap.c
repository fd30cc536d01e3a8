/*
 * Capability tables and the derivation tree (thesis 3.5.2)
 *
 * All tables share one hash table, so a VPE pays for the capabilities that it
 * holds and not for the selectors that it chooses. Whichever those are, it has
 * at most four in one bucket.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "call.h"
#include "cap.h"
#include "memory.h"
#include "panic.h"
#include "pool.h"
#include "quota.h"
#include "semaphore.h"
#include "service.h"
#include "util/string.h"
#include "vpe.h"
#include "watch.h"

Cap *cap_buckets[CAP_BUCKETS];

void caps_init(void)
{
    memset(cap_buckets, 0, sizeof(cap_buckets));
}

Cap *cap_create_unlisted(Vpe *holder, CapType type, unsigned rights,
                         Cap *parent)
{
    Cap *cap = pool_take(&cap_pool);

    cap->holder = holder;
    cap->type = type;
    cap->rights = rights;
    if (parent) {
        list_append(&parent->children, &cap->in_parent);
    }
    quota_charge(holder->quota, (Resources){ .objects = 1 });
    return cap;
}

Cap *cap_create(Vpe *holder, Selector selector, CapType type, unsigned rights,
                Cap *parent)
{
    Cap **link = cap_link_to(holder, selector);

    ASSERT(!*link);
    *link = cap_create_unlisted(holder, type, rights, parent);
    list_append(&holder->table, &(*link)->in_table);
    (*link)->selector = selector;
    return *link;
}

Cap *cap_create_root(Vpe *holder, Selector selector, CapType type,
                     unsigned rights, Cap *parent)
{
    Cap *cap = cap_create(holder, selector, type, rights, parent);

    cap->is_root = true;
    return cap;
}

Cap *cap_copy(Cap *source, Vpe *holder, Selector selector, unsigned rights)
{
    Cap *copy = cap_create(holder, selector, source->type,
                           source->rights & rights, source);

    copy->memory = source->memory; /* the largest member of the union */
    if (copy->type == CAP_SERVICE) {
        service_cap_copied(copy);
    } else if (copy->type == CAP_SESSION) {
        copy->session->copies++;
    }
    return copy;
}

void cap_copy_range(const Vpe *from, Selector source, Vpe *to,
                    Selector destination, unsigned count, unsigned rights)
{
    for (unsigned i = 0; i < count; i++) {
        cap_copy(cap_find(from, source + i), to, destination + i, rights);
    }
}

static void destroy_object(Cap *root)
{
    switch ((CapType)root->type) {
    case CAP_VPE:
        vpe_destroy(root->vpe);
        break;
    case CAP_MEMORY:
        memory_destroy(root);
        break;
    case CAP_RECEIVE_GATE:
        pool_return(&receive_gate_pool, root->receive_gate);
        break;
    case CAP_SEND_GATE:
        pool_return(&send_gate_pool, root->send_gate);
        break;
    case CAP_SERVICE:
        pool_return(&service_pool, root->service);
        break;
    case CAP_SESSION:
        pool_return(&session_pool, root->session);
        break;
    case CAP_QUOTA:
        quota_destroy(root->quota);
        break;
    case CAP_SEMAPHORE:
        semaphore_destroy(root->semaphore);
        break;
    case CAP_ENDPOINT:
    case CAP_MAPPING:
        break;
    }
}

void cap_delete(Cap *cap)
{
    ASSERT(list_is_empty(&cap->children) && list_is_empty(&cap->bindings));
    if (cap->type != CAP_MAPPING) {
        *cap_link_to(cap->holder, cap->selector) = cap->next_in_bucket;
    }
    link_remove(&cap->in_table);
    watch_end(cap, ERR_REVOKED);

    if (cap->type == CAP_SERVICE) {
        service_cap_deleted(cap);
    } else if (cap->type == CAP_SESSION) {
        session_cap_deleted(cap);
    } else if (cap->type == CAP_SEMAPHORE) {
        semaphore_cap_deleted(cap);
    }
    if (cap->is_root) {
        destroy_object(cap);
    }
    link_remove(&cap->in_parent);
    quota_refund(cap->holder->quota, (Resources){ .objects = 1 });
    pool_return(&cap_pool, cap);
}

static Status exchange(Call *call, const DelegateCall *arguments, bool obtain)
{
    Vpe *other;
    Vpe *from;
    Vpe *to;

    TRY(decode_live_vpe(call, &arguments->vpe, &other));
    from = obtain ? other : call->caller;
    to = obtain ? call->caller : other;
    TRY(decode_range(call, &arguments->count, 1, EXCHANGE_MAX_CAPS));
    TRY(decode_rights(call, &arguments->rights, RIGHTS_ALL));
    TRY(decode_sources(call, from, &arguments->source, arguments->count));
    TRY(decode_destinations(call, to, &arguments->destination,
                            arguments->count));

    cap_copy_range(from, arguments->source, to, arguments->destination,
                   arguments->count, arguments->rights);
    return ERR_NONE;
}

Status sys_delegate(Call *call, const DelegateCall *arguments)
{
    return exchange(call, arguments, false);
}

Status sys_obtain(Call *call, const ObtainCall *arguments)
{
    return exchange(call, (const DelegateCall *)arguments, true);
}
