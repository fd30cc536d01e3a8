/*
 * DRAM, and memory gates (thesis 3.5.5)
 *
 * Free DRAM is all zeros: it is cleared when it is given back.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_MEMORY_H
#define KERNEL_MEMORY_H

#include "objects.h"

/* The last `swap` bytes are left alone. */
void memory_init(unsigned dram_element, uint64_t size, uint64_t swap);
uint64_t memory_size(void);
uint64_t memory_size_with_swap(void);
uint64_t memory_in_use(void);

extern Address memory_dram_address;

static inline Address memory_dram(void)
{
    return memory_dram_address;
}

/* Finds room for frames->count pages, and takes nothing. */
Status memory_find(Frames *frames);

/* Frames are charged to a quota while they are taken. */
void memory_take(Quota *quota, Frames frames);
void memory_return(Quota *quota, Frames frames);

/* There is a free page for each that a quota still allows. */
uint32_t memory_take_page(Quota *quota);

/* The frames that a range of bytes lies in, from the start of one */
Frames memory_frames(uint64_t base, uint64_t size);

/* Makes the root for frames that were taken with its holder's quota. */
Cap *memory_create(Vpe *holder, Selector selector, unsigned rights,
                   uint64_t base, uint64_t size);
void memory_destroy(const Cap *root);

/* The part of a capability's memory that three arguments choose */
Status decode_memory_part(Call *call, const Cap *memory, const uint64_t *offset,
                          const uint64_t *size, const uint64_t *rights,
                          MemoryRange *part);

#endif
