/*
 * Revocation, in bounded steps
 *
 * The walk is depth first and deletes leaves. Its stack is chained through the
 * capabilities on it, which are marked as dying and can no longer be used.
 * Other system calls are served between steps. Those may still use, and derive
 * from, what the walk has not reached; it reaches that too before it answers.
 *
 * A capability depends on its children and, if it is the root of a VPE, on all
 * that this VPE holds. Both are younger than itself, so the walk has no cycle.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "binding.h"
#include "call.h"
#include "cap.h"
#include "mapping.h"
#include "revoke.h"
#include "space.h"
#include "vpe.h"

List revoke_waiting;
Cap *revoke_stack;

void revoke_init(void)
{
    revoke_waiting = (List){ 0 };
    revoke_stack = NULL;
}

void revoke_queue(Revocation *revocation)
{
    list_append(&revoke_waiting, &revocation->in_queue);
}

void revoke_cancel(Revocation *revocation)
{
    link_remove(&revocation->in_queue);
}

static bool is_vpe_root(const Cap *cap)
{
    return cap->type == CAP_VPE && cap->is_root;
}

static void push(Cap *cap)
{
    /* Nothing depends on a mapping, and MAP may replace one at any time. */
    if (cap->type == CAP_MAPPING) {
        mapping_revoke(cap);
        return;
    }
    cap->is_dying = true;
    cap->below = revoke_stack;
    revoke_stack = cap;
    if (is_vpe_root(cap) && vpe_is_alive(cap->vpe)) {
        vpe_end(cap->vpe, (VpeExit){ .cause = EXIT_CAUSE_KILLED });
    }
}

static void tear_down(Vpe *vpe)
{
    Table *table = LIST_FIRST_OF(&vpe->space.tables, Table, in_space);
    Binding *binding;

    if (!list_is_empty(&vpe->table)) {
        push(LIST_FIRST_OF(&vpe->table, Cap, in_table));
    } else if ((binding = binding_find_any(vpe))) {
        binding_release_step(binding);
    } else if (table && !list_is_empty(&table->mappings)) {
        push(LIST_FIRST_OF(&table->mappings, Cap, in_table));
    } else if (table) {
        space_free_table(table);
    } else {
        revoke_cancel(&vpe->teardown);
        vpe_bury(vpe);
    }
}

static void work_on_stack(void)
{
    Cap *cap = revoke_stack;
    Binding *binding;

    if (is_vpe_root(cap) && cap->vpe->info.state == VPE_DYING) {
        tear_down(cap->vpe);
    } else if (!list_is_empty(&cap->children)) {
        push(LIST_FIRST_OF(&cap->children, Cap, in_parent));
    } else if ((binding = binding_find_using(cap))) {
        binding_release_step(binding);
    } else {
        revoke_stack = cap->below;
        cap_delete(cap);
    }
}

static void work_on_selectors(Revocation *revocation)
{
    Cap *cap;

    if (revocation->next == revocation->end) {
        revoke_cancel(revocation);
        call_finish(CONTAINER_OF(revocation, Call, revocation), ERR_NONE);
        return;
    }
    cap = cap_find(revocation->vpe, revocation->next);
    if (cap && revocation->children_only) {
        cap = LIST_FIRST_OF(&cap->children, Cap, in_parent);
    }
    if (cap) {
        push(cap);
    }
    if (!cap || !revocation->children_only) {
        revocation->next++;
    }
}

void revoke_step(void)
{
    for (unsigned i = 0; i < REVOKE_STEP_SIZE && revoke_is_pending(); i++) {
        Revocation *first =
            LIST_FIRST_OF(&revoke_waiting, Revocation, in_queue);

        if (revoke_stack) {
            work_on_stack();
        } else if (first == &first->vpe->teardown) {
            tear_down(first->vpe);
        } else {
            work_on_selectors(first);
        }
    }
}

Status sys_revoke(Call *call, const RevokeCall *arguments)
{
    if (arguments->first >= SELECTOR_LIMIT) {
        return refuse(call, &arguments->first, ERR_BAD_SELECTOR);
    }
    TRY(decode_range(call, &arguments->count, 1,
                     SELECTOR_LIMIT - arguments->first));
    TRY(decode_range(call, &arguments->flags, 0, REVOKE_CHILDREN_ONLY));

    call->revocation = (Revocation){
        .vpe = call->caller,
        .next = arguments->first,
        .end = arguments->first + arguments->count,
        .children_only = arguments->flags & REVOKE_CHILDREN_ONLY,
    };
    revoke_queue(&call->revocation);
    return CALL_DEFERRED;
}
