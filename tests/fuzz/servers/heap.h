/*
 * The servers' malloc: ASan's, but counted, and able to fail
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_HEAP_H
#define TESTS_FUZZ_SERVERS_HEAP_H

unsigned heap_blocks(void);

/* Fails that allocation from now, counted from 1. Zero fails none. */
void heap_fail_at(unsigned number);

void heap_free_all(void);

#endif
