/*
 * Which VPE has which register bank
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "banks.h"
#include "pe.h"
#include "vpe.h"

Bank *bank_at(unsigned element)
{
    if (element < DTU_FIRST_BANK) {
        return NULL;
    }
    return &pe_get(dtu_pe_of_bank(element))->banks[dtu_number_of_bank(element)];
}

/* The hardware leaves the bank cleared. */
static void spill(Pe *pe, unsigned number)
{
    Vpe *vpe = pe->banks[number].vpe;

    vpe->element = vpe_context(vpe);
    dtu_move_bank(EXTERNAL_SPILL, pe->number, number, vpe->element);
    pe->banks[number] = (Bank){ 0 };
    pe->spills++;
}

/* An empty bank comes before any other. */
static unsigned least_recently_used(const Pe *pe)
{
    uint64_t oldest = UINT64_MAX;
    unsigned found = 0;

    for (unsigned i = 0; i < pe->group->banks && oldest > 0; i++) {
        if (pe->banks[i].left_at < oldest && !(pe->vpe && i == pe->major)) {
            oldest = pe->banks[i].left_at;
            found = i;
        }
    }
    return found;
}

unsigned banks_assign(Pe *pe, Vpe *vpe)
{
    unsigned number;

    if (vpe && vpe->element >= DTU_FIRST_BANK) {
        number = dtu_number_of_bank(vpe->element);
        if (dtu_pe_of_bank(vpe->element) == pe->number) {
            return number;
        }
        spill(pe_get(dtu_pe_of_bank(vpe->element)), number);
    }
    number = least_recently_used(pe);
    if (pe->banks[number].vpe) {
        spill(pe, number);
    }
    if (vpe) {
        dtu_move_bank(EXTERNAL_FILL, pe->number, number, vpe->element);
    }
    return number;
}

void banks_note_selection(Pe *pe, unsigned number)
{
    if (pe->vpe) {
        pe->banks[pe->major] = (Bank){ pe->vpe, ++pe->selections };
        pe->vpe->element = dtu_bank_element(pe->number, pe->major);
    }
    pe->banks[number] = (Bank){ 0 };
    pe->major = number;
}

void banks_release(unsigned element)
{
    Bank *bank = bank_at(element);

    if (bank) {
        *bank = (Bank){ 0 };
    }
}

unsigned banks_in_use(const Pe *pe)
{
    unsigned count = pe_has_banks(pe) && pe->vpe;

    for (unsigned i = 0; i < pe->group->banks; i++) {
        count += pe->banks[i].vpe != NULL;
    }
    return count;
}
