/*
 * What holds between any two steps of the kernel
 *
 * The unit tests check it after each one, and the machine as often as the
 * setting `check` says. It takes time in the square of the number of objects.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/layout.h"
#include "banks.h"
#include "binding.h"
#include "cap.h"
#include "gang.h"
#include "kernel.h"
#include "loader.h"
#include "memory.h"
#include "pe.h"
#include "pool.h"
#include "quota.h"
#include "revoke.h"
#include "semaphore.h"
#include "service.h"
#include "space.h"
#include "vpe.h"

static const char *violation;

static void expect(bool holds, const char *invariant)
{
    if (!holds && !violation) {
        violation = invariant;
    }
}

static Vpe *vpe_from(unsigned index)
{
    while (index < vpe_pool.touched && !vpe_at(index)) {
        index++;
    }
    return vpe_at(index);
}

static Vpe *vpe_after(const Vpe *vpe)
{
    return vpe_from(vpe - (const Vpe *)vpe_pool.entries + 1);
}

static const Cap *first_cap_from(const Vpe *vpe)
{
    while (vpe && list_is_empty(&vpe->table)) {
        vpe = vpe_after(vpe);
    }
    return vpe ? LIST_FIRST_OF(&vpe->table, Cap, in_table) : NULL;
}

static const Cap *cap_after(const Cap *cap)
{
    return LIST_ELEMENT(cap->in_table.next, Cap, in_table)
               ?: first_cap_from(vpe_after(cap->holder));
}

#define FOR_EACH_VPE(vpe) \
    for (Vpe *vpe = vpe_from(0); vpe; vpe = vpe_after(vpe))
#define FOR_EACH_CAP(cap)                                   \
    for (const Cap *cap = first_cap_from(vpe_from(0)); cap; \
         cap = cap_after(cap))

static bool exists(const Cap *cap)
{
    return cap && cap_find(cap->holder, cap->selector) == cap;
}

static bool is_root_of(const Cap *cap, CapType type)
{
    return cap->is_root && cap->type == type;
}

static bool has_slot(const Cap *cap)
{
    return is_root_of(cap, CAP_SEMAPHORE) && cap->semaphore->is_in_unit;
}

static uint64_t dram_of(const Cap *root)
{
    return align_up(root->memory.size, LAYOUT_PAGE_SIZE);
}

static void check_copy(const Cap *cap, const Cap *parent)
{
    const MemoryRange *part = &cap->memory;
    const MemoryRange *whole = &parent->memory;

    expect(!(cap->rights & ~parent->rights), "a copy has no more rights");
    if (cap->type == CAP_MEMORY) {
        expect(
            part->owner.element == whole->owner.element &&
                part->base >= whole->base &&
                range_fits(part->base - whole->base, part->size, whole->size),
            "derived memory lies within its parent's");
    } else {
        expect(cap->vpe == parent->vpe, "a copy names its parent's object");
    }
}

static void check_place_in_tree(const Cap *cap)
{
    const Cap *parent = cap_parent(cap);

    expect(exists(cap), "a capability is found by its selector");
    expect(!cap->is_dying || revoke_is_pending(),
           "only a revocation leaves capabilities dying");
    if (!parent) {
        expect(cap->is_root || cap->holder->info.parent == VPE_ID_NONE,
               "a copy has a parent");
        return;
    }
    expect(exists(parent), "a parent outlives its children");
    if (!cap->is_root && cap->type == parent->type) {
        check_copy(cap, parent);
    } else if (!cap->is_root) {
        expect(parent->type == CAP_VPE, "only a VPE has parts of other types");
    }
}

static void check_dram_root(const Cap *root)
{
    FOR_EACH_CAP (other) {
        if (other != root && is_root_of(other, CAP_MEMORY)) {
            expect(other->memory.base >= root->memory.base + dram_of(root) ||
                       root->memory.base >= other->memory.base + dram_of(other),
                   "no page of DRAM has two owners");
        }
    }
}

static uint64_t count_of(const List *list)
{
    uint64_t count = 0;

    for (const Link *link = list->first; link; link = link->next) {
        count++;
    }
    return count;
}

/* What a paged VPE costs beside its capabilities */
static Resources cost_of_space(const Vpe *vpe)
{
    uint64_t pages = vpe->space.pinned.count;
    uint64_t objects = 0;

    LIST_FOR_EACH (table, &vpe->space.tables, Table, in_space) {
        pages++;
        objects += 1 + count_of(&table->mappings);
    }
    for (unsigned i = 0; i < vpe->info.endpoints; i++) {
        pages += vpe->bindings[i].buffer.count;
    }
    return (Resources){ pages * LAYOUT_PAGE_SIZE, objects, 0 };
}

static uint64_t helper_text_size(void)
{
    return (uint64_t)loader_helper_text().count * LAYOUT_PAGE_SIZE;
}

static void check_mapping(const Table *table, const Cap *cap)
{
    const Mapping *mapping = &cap->mapping;
    const Cap *memory = cap_parent(cap);
    const Cap *next = LIST_ELEMENT(cap->in_table.next, Cap, in_table);
    uint64_t size = mapping->frames.count * LAYOUT_PAGE_SIZE;
    uint64_t base = mapping->frames.first * LAYOUT_PAGE_SIZE;

    expect(
        exists(memory) && memory->type == CAP_MEMORY &&
            !(cap->rights & ~memory->rights) &&
            range_fits(base - memory->memory.base, size, memory->memory.size),
        "a mapping shows only what its parent allows");
    expect(size > 0 && range_fits(mapping->address -
                                      (uint64_t)table->index * LAYOUT_MAP_SPAN,
                                  size, LAYOUT_MAP_SPAN),
           "a mapping lies within its page table");
    expect(!next || next->mapping.address >= mapping->address + size,
           "a table's mappings are in order, and no page is mapped twice");
}

static void check_quota(const Quota *quota)
{
    Resources sum = { .memory = quota->parent ? 0 : helper_text_size() };
    unsigned slots = 0;

    FOR_EACH_VPE (vpe) {
        if (vpe->quota == quota) {
            sum.vpes++;
            sum.memory += cost_of_space(vpe).memory;
            sum.objects += cost_of_space(vpe).objects;
        }
    }
    FOR_EACH_CAP (cap) {
        if (cap->holder->quota == quota) {
            sum.objects++;
            sum.memory += is_root_of(cap, CAP_MEMORY) ? dram_of(cap) : 0;
        }
        slots += has_slot(cap) && cap->semaphore->payer == quota;
        if (is_root_of(cap, CAP_QUOTA) && cap->quota->parent == quota) {
            const Quota *child = cap->quota;
            Resources part = child->is_shared ? child->used : child->limit;

            sum.memory += part.memory;
            sum.objects += part.objects;
            sum.vpes += part.vpes;
        }
    }
    expect(sum.memory == quota->used.memory &&
               sum.objects == quota->used.objects &&
               sum.vpes == quota->used.vpes,
           "a quota is charged with just what exists");
    expect(sum.memory <= quota->limit.memory &&
               sum.objects <= quota->limit.objects &&
               sum.vpes <= quota->limit.vpes,
           "no quota is exceeded");
    expect(slots == quota->semaphore_slots,
           "a payer knows its share of the semaphore unit");
}

static unsigned count_copies(const Cap *root, unsigned rights)
{
    unsigned copies = 0;

    FOR_EACH_CAP (cap) {
        copies += !cap->is_root && cap->type == root->type &&
                  cap->service == root->service &&
                  (cap->rights & rights) == rights;
    }
    return copies;
}

static void check_service(const Cap *root)
{
    const Service *service = root->service;
    const Cap *server = service->server;

    expect(service->deputies == count_copies(root, RIGHT_SERVE),
           "a service knows who could serve it");
    expect(!server || (exists(server) && server->service == service),
           "a server holds its service");
    expect(!service->is_abandoned || list_is_empty(&service->errands),
           "nobody waits for an abandoned service");
    expect(!server || service->awaits_answer ||
               list_is_empty(&service->errands) || revoke_is_pending(),
           "a server with errands is being asked");
}

static void check_semaphore(const Cap *root)
{
    const Semaphore *semaphore = root->semaphore;

    expect(semaphore->value <= semaphore->maximum,
           "a semaphore never exceeds its maximum");
    expect(semaphore->payer == quota_first_payer(root->holder->quota),
           "a semaphore counts in the share of its creator");
    expect(semaphore->waiter_count == count_of(&semaphore->waiters),
           "a semaphore knows how many wait for it");
    expect(list_is_empty(&semaphore->waiters) ||
               (semaphore->value == 0 && !semaphore->is_in_unit),
           "a down waits in the kernel only for a unit that is not there");
    if (semaphore->is_in_unit) {
        FOR_EACH_CAP (other) {
            expect(other == root || !has_slot(other) ||
                       other->semaphore->slot != semaphore->slot,
                   "no slot of the unit has two semaphores");
        }
    }
}

static void check_down(const Call *call)
{
    const Cap *cap = call->down.cap;

    expect(call->down.in_line.list == (cap ? &cap->semaphore->waiters : NULL),
           "a down waits in the line of its semaphore");
    expect(!cap || (exists(cap) && cap->holder == call->caller &&
                    (cap->rights & RIGHT_DOWN) && vpe_is_alive(call->caller)),
           "only a living VPE waits for a semaphore, and by right");
}

static void check_object(const Cap *root)
{
    if (root->type == CAP_MEMORY) {
        check_dram_root(root);
    } else if (root->type == CAP_QUOTA) {
        check_quota(root->quota);
    } else if (root->type == CAP_SERVICE) {
        check_service(root);
    } else if (root->type == CAP_SESSION) {
        expect(root->session->copies == count_copies(root, 0),
               "a session knows how many hold it");
        expect(session_service(root->session)->server == cap_parent(root),
               "a session lasts no longer than its server");
    } else if (root->type == CAP_SEMAPHORE) {
        check_semaphore(root);
    } else if (root->type == CAP_SEND_GATE) {
        expect(root->send_gate->credits <= root->send_gate->max_credits,
               "credits never exceed their maximum");
    }
}

static void check_binding(const Binding *binding)
{
    const Cap *gate = binding->gate;

    expect(exists(gate) && exists(binding->via),
           "an endpoint lasts no longer than the capabilities that set it up");
    expect(binding->via->vpe == binding->vpe,
           "an endpoint was set up by right");
    if (gate->type == CAP_SEND_GATE) {
        expect(gate->send_gate->binding == binding,
               "a send gate is on one endpoint");
        expect(gate->send_gate->receiver->binding,
               "a send endpoint leads to a receive endpoint");
    } else if (gate->type == CAP_RECEIVE_GATE) {
        expect(gate->receive_gate->binding == binding,
               "a receive gate is on one endpoint");
    } else if (gate->type == CAP_SEMAPHORE) {
        expect(gate->semaphore->is_in_unit,
               "a semaphore endpoint leads to a slot");
    }
}

static void check_waiting(const Vpe *vpe)
{
    FOR_EACH_PE_OF (pe, vpe->group) {
        if (vpe_may_run_on(vpe, pe) && !pe->is_vacating) {
            expect(pe->vpe && pe->is_limited,
                   "a PE that is waited for will report when it can be had");
            expect(!pe->vpe || pe->vpe->turn.gang_next ||
                       pe->vpe->turn.priority >= vpe->turn.priority,
                   "no VPE waits for one of a lower priority, but in a gang");
        }
    }
}

static void check_banks(const Pe *pe)
{
    expect(link_is_listed(&pe->in_due) == (pe_has_banks(pe) && pe->is_vacating),
           "a PE with banks is switched without waiting for its VPE");
    for (unsigned i = 0; i < DTU_MAX_BANKS; i++) {
        const Vpe *vpe = pe->banks[i].vpe;

        expect(!vpe == !pe->banks[i].left_at, "an empty bank is taken first");
        expect(!vpe || (i < pe->group->banks && i != pe->major &&
                        vpe->group == pe->group && vpe->info.id &&
                        vpe->element == dtu_bank_element(pe->number, i)),
               "a bank holds one suspended VPE of its group");
    }
}

static void check_whereabouts(const Vpe *vpe)
{
    const Turn *turn = &vpe->turn;
    const Pe *pe = pe_get(vpe->element);
    const Bank *bank = bank_at(vpe->element);
    unsigned claims = 0;

    FOR_EACH_PE_OF (other, vpe->group) {
        claims += other->next == vpe;
        expect(!other->next ||
                   (other->is_vacating && vpe_may_run_on(other->next, other)),
               "a PE is vacated for the VPE that is to get it");
    }
    expect(pe ? pe->vpe == vpe && pe->group == vpe->group
              : (bank ? bank->vpe == vpe : vpe->element == vpe_context(vpe)),
           "a VPE is alone on a PE of its group, in a bank, or in its context");
    expect(!pe || vpe_may_run_on(vpe, pe) || pe->is_vacating,
           "a pinned VPE runs nowhere else");
    expect((turn->state == TURN_ON_PE) == (pe != NULL) &&
               (turn->state == TURN_READY) == link_is_listed(&turn->in_queue) &&
               (turn->state == TURN_NEXT) == claims &&
               (turn->state == TURN_BLOCKED || !turn->timer.position),
           "a VPE is in the one place that its state says");
    expect(vpe_is_alive(vpe) || pe || turn->state == TURN_BLOCKED,
           "a VPE that has ended waits for no PE");
}

static void check_turn(const Vpe *vpe)
{
    const Turn *turn = &vpe->turn;
    const Vpe *behind = LIST_ELEMENT(turn->in_queue.next, Vpe, turn.in_queue);

    expect(!behind || behind->turn.ticket >= turn->ticket,
           "equals wait in the order of their tickets");
    expect(turn->priority == turn->own_priority ||
               (turn->priority > turn->own_priority &&
                !list_is_empty(&vpe->accessors)),
           "a priority is inherited only while somebody waits");
    FOR_EACH_MATE (mate, vpe) {
        expect(mate->turn.home && mate->turn.home != turn->home,
               "the members of a gang are pinned to different PEs");
    }
    if (turn->queue == &vpe->group->ready ||
        (turn->home && turn->queue == &turn->home->pinned)) {
        check_waiting(vpe);
    }
}

static void check_vpe(Vpe *vpe)
{
    if (vpe->info.state == VPE_DEAD) {
        expect(
            vpe->element == DTU_NO_ELEMENT && list_is_empty(&vpe->accessors) &&
                list_is_empty(&vpe->table) && list_is_empty(&vpe->watchers) &&
                !binding_find_any(vpe) && !cost_of_space(vpe).memory,
            "a dead VPE holds nothing");
    } else {
        check_whereabouts(vpe);
        check_turn(vpe);
    }
    expect((vpe->info.state == VPE_DYING) ==
               link_is_listed(&vpe->teardown.in_queue),
           "a dying VPE is being torn down");

    for (unsigned set = 0; set < DTU_SETS; set++) {
        const Call *call = &vpe->calls[set];

        expect((call->message != 0) ==
                   link_is_listed(&call->revocation.in_queue) +
                       link_is_listed(&call->errand.in_service),
               "an open call waits for exactly one thing");
        check_down(call);
    }
    for (unsigned i = 0; i < vpe->info.endpoints; i++) {
        expect(!vpe->bindings[i].gate == !(vpe->bound >> i & 1),
               "a VPE knows which of its endpoints are set up");
        if (vpe->bindings[i].gate) {
            check_binding(&vpe->bindings[i]);
        }
    }
    LIST_FOR_EACH (table, &vpe->space.tables, Table, in_space) {
        LIST_FOR_EACH (mapping, &table->mappings, Cap, in_table) {
            check_mapping(table, mapping);
        }
    }
}

/* What the pools, the DRAM and the unit say is in use is what can be found. */
static void check_totals(void)
{
    /* Init and its quota have no roots. */
    size_t roots[CAP_SEMAPHORE + 1] = { [CAP_VPE] = 1, [CAP_QUOTA] = 1 };
    size_t objects = 0;
    unsigned slots = 0;
    uint64_t dram = helper_text_size();

    FOR_EACH_VPE (vpe) {
        objects += cost_of_space(vpe).objects;
        dram += cost_of_space(vpe).memory;
    }
    FOR_EACH_CAP (cap) {
        objects++;
        slots += has_slot(cap);
        if (cap->is_root) {
            roots[cap->type]++;
            dram += cap->type == CAP_MEMORY ? dram_of(cap) : 0;
        }
    }
    expect(dram == memory_in_use(), "all DRAM in use has an owner");
    expect(slots == semaphore_slots_in_use() && slots <= semaphore_slot_count(),
           "every slot in use has a semaphore");
    expect(objects == cap_pool.in_use + table_pool.in_use &&
               roots[CAP_VPE] == vpe_pool.in_use &&
               roots[CAP_RECEIVE_GATE] == receive_gate_pool.in_use &&
               roots[CAP_SEND_GATE] + roots[CAP_SEMAPHORE] ==
                   send_gate_pool.in_use &&
               roots[CAP_SERVICE] == service_pool.in_use &&
               roots[CAP_SESSION] == session_pool.in_use &&
               roots[CAP_QUOTA] == quota_pool.in_use,
           "every object has one root, and every capability a holder");
}

const char *kernel_check_invariants(void)
{
    violation = NULL;
    for (unsigned i = 0; pe_get(i); i++) {
        check_banks(pe_get(i));
    }
    FOR_EACH_VPE (vpe) {
        check_vpe(vpe);
    }
    FOR_EACH_CAP (cap) {
        check_place_in_tree(cap);
        if (cap->is_root) {
            check_object(cap);
        }
    }
    check_quota(quota_pool.entries);
    check_totals();
    return violation;
}
