/*
 * The board's processing elements
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_PE_H
#define KERNEL_PE_H

#include "objects.h"

void pes_init(const BootInfo *info);

/* NULL past the last */
Pe *pe_get(uint64_t number);
Pe *pe_first_of_kind(PeKind kind);

static inline bool pe_is_core(const Pe *pe)
{
    return PE_KINDS_X86 & 1U << pe->description.kind;
}

/* Finds the first free one. The group and the number may be PE_ANY. */
Status pe_find_free(uint64_t kinds, uint64_t group, uint64_t number, Pe **pe);

#endif
