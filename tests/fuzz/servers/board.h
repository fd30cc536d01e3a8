/*
 * The machine that the servers run on, and the VPEs that the witness puts on it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_BOARD_H
#define TESTS_FUZZ_SERVERS_BOARD_H

#include "tests/fuzz/servers/client.h"

void board_boot(unsigned headers);

/* A step of the kernel and of each RCTMux. False if it was not needed. */
bool board_step(void);

/* Runs the kernel, the host port and the servers, until none can go on. */
void board_settle(void);

/* The page of DRAM that a child has at an address, and its rights; or NULL */
uint8_t *child_page(const Client *client, Selector child, uint64_t address,
                    unsigned *rights);

unsigned board_count_vpes(void);

/* Has a VPE exit, if it lives. */
void board_end_vpe(uint32_t id);

/* Selectors of the witness above SEL_END */
Selector witness_selectors(unsigned count);

/*
 * The witness makes a VPE, its memory and its quota. That is a share of
 * `outer`, or if that is zero a part of its own. NULL if no core is free.
 */
#define CHILD_SELECTORS 3
Core *child_create(Selector first, Selector outer, Resources quota,
                   unsigned priority);

#endif
