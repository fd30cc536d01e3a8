/*
 * The address space of a VPE on a paged core (thesis 5.9.3, 5.11)
 *
 * The kernel writes its page tables, and its table of granted frames, straight
 * to DRAM, so no change waits for the core. The core may read its page tables.
 * Ring 0 can use others of its own making, and is still held to the grants.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_SPACE_H
#define KERNEL_SPACE_H

#include "abi/layout.h"
#include "objects.h"

#define SPACE_SPAN_PAGES (LAYOUT_MAP_SPAN / LAYOUT_PAGE_SIZE)

/* Beside the rights to memory: for ring 0 only */
#define SPACE_HELPER_ONLY (RIGHTS_ALL + 1)

static inline bool vpe_is_paged(const Vpe *vpe)
{
    return PE_KINDS_PAGED & 1U << vpe->info.kind;
}

void spaces_init(void);

/* The most that the tables can cost for mapping so many contiguous pages */
Resources space_table_cost(uint64_t pages);

/* The table that covers an address, or NULL */
Table *space_find_table(const Vpe *vpe, uint64_t address);

/* Maps and grants frames, at addresses where nothing is mapped. */
void space_map(Vpe *vpe, uint64_t address, Frames frames, unsigned rights);

/*
 * Undoing a space_map(), or a part, takes these three steps. After the first,
 * a core that follows the kernel's page tables faults. After the last, no core
 * has access.
 */
void space_unmap(Vpe *vpe, uint64_t address, uint64_t pages);
void space_withdraw(Vpe *vpe, Frames frames, unsigned rights);
void space_flush(const Vpe *vpe);

/* The size of the directory of grants, which the caller provides */
uint64_t space_grants_pages(void);

/* Makes the root table, and maps the DTU's registers. */
void space_create(Vpe *vpe, uint64_t grants_frame);

/* Frees a table without mappings, of a VPE that has ended. */
void space_free_table(Table *table);

#endif
