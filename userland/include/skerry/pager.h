/*
 * Address spaces, for the pager's clients (thesis 5.9.4)
 *
 * Addresses, sizes and offsets are whole pages (or else ERR_MISALIGNED), and a
 * range is not empty and lies between LAYOUT_START_INFO and LAYOUT_PAGED_END
 * (ERR_OUT_OF_BOUNDS). Rights are any of RIGHT_READ, RIGHT_WRITE and
 * RIGHT_EXECUTE, or none; each of the last two implies the first. Every kind of
 * exhaustion is ERR_NO_MEMORY. Pages take memory only once they are touched.
 *
 * The C library's mmap keeps its own account of the caller's addresses, and
 * does not learn of what these functions do.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_PAGER_H
#define SKERRY_PAGER_H

#include "abi/pager.h"
#include "skerry/vpe.h"

/* PAGER_OWN_SPACE, or one that the caller has made */
typedef uint64_t AddressSpace;

/* Whether the caller has a space of its own, or was granted PAGER_SERVICE */
bool pager_is_available(void);

/*
 * Gives a new VPE on a paged core or a request accelerator its address space,
 * which ends with the VPE. It is empty, or with PAGER_CLONE a copy-on-write
 * clone of the caller's own (ERR_NOT_PAGED if that has none). abi/pager.h has
 * further flags for a clone.
 *
 * This also tells the child all it needs: it sets HelperPage.pager_endpoint and
 * child->start.pager_endpoint to the child's last endpoint, which the child
 * must leave alone, and grants it PAGER_SESSION_GRANT. After an error, destroy
 * the VPE or give it no program that needs a pager.
 */
Status pager_create_space(Vpe *child, unsigned flags, AddressSpace *space);

/*
 * Gets the ticket with which a PagerMapping names an open file, and the rights
 * that it was opened with. It can be used while the file stays open, and the
 * mapping then keeps the file open itself. ERR_DENIED if it is not open for
 * reading; ERR_NOT_SUPPORTED unless it is a regular file.
 */
Status pager_file_ticket(int fd, uint64_t *ticket);

/*
 * Makes the mappings in turn, each in place of what was there, with one message
 * for up to PAGER_MAX_MAPPINGS. It stops at one that is refused, which changes
 * nothing: ERR_DENIED if it is shared and writable and its file is not, and
 * ERR_NOT_SUPPORTED for a file of another server than the pager's.
 */
Status pager_map(AddressSpace space, const PagerMapping *mappings,
                 size_t count);

/* Parts of the range need not be mapped. */
Status pager_unmap(AddressSpace space, uint64_t address, uint64_t size);

/* The next three need all of the range to be mapped (ERR_NOT_MAPPED). */

/* ERR_DENIED as for pager_map */
Status pager_protect(AddressSpace space, uint64_t address, uint64_t size,
                     unsigned rights);

/*
 * Moves a range with its pages, in place of what was at the new one. If that is
 * longer, the last mapping continues; it cannot be shorter. The two start at
 * the same address, or else do not overlap (ERR_BAD_ARGUMENT).
 */
Status pager_move(AddressSpace space, uint64_t address, uint64_t size,
                  uint64_t new_address, uint64_t new_size);

/* Frees private pages, which then read as zeros or as their file again. */
Status pager_discard(AddressSpace space, uint64_t address, uint64_t size);

/* A caller without a space may ask too, and has nothing resident. */
Status pager_usage(AddressSpace space, PagerUsage *usage);

#endif
