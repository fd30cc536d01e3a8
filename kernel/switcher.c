/*
 * The context switcher: moving VPEs on and off PEs (thesis 7.3)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "banks.h"
#include "panic.h"
#include "pe.h"
#include "switcher.h"
#include "util/bitmap.h"
#include "vpe.h"

List switcher_due;

void switcher_init(void)
{
    switcher_due = (List){ 0 };
}

/* The group has fewer VPEs than its capacity. */
static unsigned take_place(PeGroup *group)
{
    unsigned place = bitmap_find(group->places_taken, 0, DTU_CONTEXTS, false);

    bitmap_flip(group->places_taken, place, 1);
    return place;
}

static uint64_t swap_address_of(const Vpe *vpe)
{
    const PeGroup *group = vpe->group;

    return group->swap_address + vpe->swap_place * group->description.memory;
}

static DtuSwap swap_of(const Vpe *vpe)
{
    return (DtuSwap){
        .context = vpe_context(vpe),
        .vpe = vpe->info.id,
        .address = swap_address_of(vpe),
    };
}

void switcher_admit(Vpe *vpe, Pe *pe)
{
    vpe->group = pe->group;
    vpe->group->vpe_count++;
    vpe->swap_place = take_place(vpe->group);
    if (pe->vpe) {
        dtu_swap(EXTERNAL_PREPARE, pe->number, swap_of(vpe));
        vpe->element = vpe_context(vpe);
    } else {
        dtu_reset(pe->number, vpe->info.id);
        vpe->element = pe->number;
        pe->vpe = vpe;
    }
    dtu_supervise(vpe->element, (DtuLimits){ 0 });
}

static void leave(Pe *pe)
{
    pe->vpe = NULL;
    pe->is_vacating = false;
    pe->is_limited = false;
}

Pe *switcher_dismiss(Vpe *vpe)
{
    Pe *pe = pe_get(vpe->element);

    /* The reset comes first: until then, others can write to the scratchpad. */
    dtu_reset(vpe->element, VPE_ID_NONE);
    if (group_has_scratchpads(vpe->group)) {
        dtu_clear((Address){ vpe->element, VPE_ID_NONE }, 0,
                  vpe->info.memory_size);
    }
    if (pe) {
        link_remove(&pe->in_due);
        leave(pe);
    }
    banks_release(vpe->element);
    bitmap_flip(vpe->group->places_taken, vpe->swap_place, 1);
    vpe->group->vpe_count--;
    vpe->element = DTU_NO_ELEMENT;
    return pe;
}

void switcher_evict(Pe *pe)
{
    ASSERT(group_is_shared(pe->group));
    if (pe->is_vacating) {
        return;
    }
    pe->is_vacating = true;
    if (pe_has_banks(pe)) {
        list_append(&switcher_due, &pe->in_due);
    } else {
        dtu_evict(pe->number);
    }
}

void switcher_save(Pe *pe)
{
    Vpe *vpe = pe->vpe;

    dtu_swap(EXTERNAL_SAVE, pe->number, swap_of(vpe));
    vpe->element = vpe_context(vpe);
    vpe->counts.switches++;
    leave(pe);
}

static void arrive(Pe *pe, Vpe *vpe)
{
    vpe->counts.migrations +=
        vpe->counts.switches > 0 && vpe->info.pe != pe->number;
    vpe->element = pe->number;
    vpe->info.pe = pe->number;
    pe->vpe = vpe;
}

void switcher_restore(Pe *pe, Vpe *vpe)
{
    if (pe_has_banks(pe)) {
        switcher_select(pe, vpe, (DtuLimits){ 0 });
    } else {
        dtu_swap(EXTERNAL_RESTORE, pe->number, swap_of(vpe));
        arrive(pe, vpe);
    }
}

DtuReport switcher_select(Pe *pe, Vpe *next, DtuLimits limits)
{
    Vpe *leaving = pe->vpe;
    unsigned bank = banks_assign(pe, next);
    uint64_t swap_address = 0;

    banks_note_selection(pe, bank);
    if (leaving) {
        swap_address = swap_address_of(leaving);
        leaving->counts.switches++;
        link_remove(&pe->in_due);
        leave(pe);
    }
    if (next) {
        arrive(pe, next);
    }
    return dtu_select(pe->number, bank, swap_address, limits);
}
