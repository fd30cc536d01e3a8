/*
 * The board's processing elements
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "pe.h"

static Pe pes[BOOT_MAX_PES];
static unsigned pe_count;

void pes_init(const BootInfo *info)
{
    pe_count = info->pe_count;
    for (unsigned i = 0; i < pe_count; i++) {
        pes[i] = (Pe){ .description = info->pes[i], .number = i };
    }
}

Pe *pe_get(uint64_t number)
{
    return number < pe_count ? &pes[number] : NULL;
}

Pe *pe_first_of_kind(PeKind kind)
{
    for (unsigned i = 0; i < pe_count; i++) {
        if (pes[i].description.kind == kind) {
            return &pes[i];
        }
    }
    return NULL;
}

Status pe_find_free(uint64_t kinds, uint64_t group, uint64_t number, Pe **pe)
{
    Status status = ERR_NO_SUCH_PE;

    for (unsigned i = KERNEL_ELEMENT + 1; i < pe_count; i++) {
        const PeDescription *description = &pes[i].description;

        if ((kinds & 1U << description->kind) &&
            (group == PE_ANY || group == description->group) &&
            (number == PE_ANY || number == i)) {
            if (!pes[i].vpe) {
                *pe = &pes[i];
                return ERR_NONE;
            }
            status = ERR_NO_FREE_PE;
        }
    }
    return status;
}
