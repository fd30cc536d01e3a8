/*
 * The DTU's commands on bare endpoints (thesis 3.4), and the endpoints' owners
 *
 * Most programs want the gates of skerry/gate.h instead. This level is for an
 * endpoint that somebody else sets up, as a file server does for a window.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_DTU_H
#define SKERRY_DTU_H

#include <stddef.h>

#include "abi/dtu.h"
#include "abi/layout.h"

/* The library relies on `timeout` being zero between commands. */
#define DTU_PROGRAM_REGISTERS ((DtuRegisters *)LAYOUT_DTU_PROGRAM)

/*
 * READ, WRITE and CLEAR through a memory endpoint, at an offset in its region.
 * Each is over on return, and its errors are the DTU's (docs/dtu.md).
 */
Status dtu_read(unsigned endpoint, uint64_t offset, void *data, size_t size);
Status dtu_write(unsigned endpoint, uint64_t offset, const void *data,
                 size_t size);
Status dtu_clear(unsigned endpoint, uint64_t offset, size_t size);

/*
 * Both kinds of interrupt set their DTU_CAUSE bit in the HelperPage, and end a
 * wait that takes a time limit with ERR_INTERRUPTED. Zero turns either off.
 */
void dtu_set_timer(uint64_t nanoseconds);
Status dtu_set_interrupts(uint64_t endpoint_mask);

/*
 * Takes an invalid endpoint away from the gates. It leaves them two, so with
 * eight endpoints and no receive gate it succeeds twice before
 * ERR_NO_FREE_ENDPOINT.
 */
Status endpoint_reserve(unsigned *endpoint);

/* Gives it back. Revoke any capability for it first. */
void endpoint_release(unsigned endpoint);

#endif
