/*
 * The memory of an element: a scratchpad, or the DRAM
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_MEMORY_H
#define SKERRY_MEMORY_H

#include "../element.h"

bool skerry_element_create_memory(SkerryElement *element, const char *name,
                                  uint64_t size, Error **errp);
void skerry_element_reset_memory(SkerryElement *element);

/* For a scratchpad that a core writes to, so that its used pages are known */
void skerry_element_track_writes(SkerryElement *element);

/*
 * Says that the first `size` bytes fill up from one end, and no others do. The
 * host gives them huge pages, and gets only whole ones back.
 */
void skerry_element_set_dense(SkerryElement *element, uint64_t size);

/* These drop the code that was translated from what they change. */
void skerry_element_store(SkerryElement *element, uint64_t address,
                          const void *data, uint64_t size);
void skerry_element_clear(SkerryElement *element, uint64_t address,
                          uint64_t size);

/* Copies the used pages of a range onto zeros, and leaves zeros behind. */
void skerry_element_move(SkerryElement *to, uint64_t to_address,
                         SkerryElement *from, uint64_t from_address,
                         uint64_t size);

/* For VMSTATE_COMPUTED, of an element (state.c) */
extern const VMStateInfo skerry_memory_info;

#endif
