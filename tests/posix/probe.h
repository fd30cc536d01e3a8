/*
 * A plain Linux program that checks what its system calls do
 *
 * tests/e2e/test_posix.py runs the same executable on the host and in the
 * guest, so Linux vouches for every expectation but those of skerry.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_POSIX_PROBE_H
#define TESTS_POSIX_PROBE_H

#include "support.h"

/* Each runs in an empty working directory. */
void probe_copies(void);
void probe_entry(void);
void probe_files(void);
void probe_locks(void);
void probe_memory(void);
void probe_names(void);
void probe_page_faults(void);
void probe_paging(void);
void probe_polling(void);
void probe_process(void);
void probe_scratchpad(void);
void probe_sending(void);
void probe_signals(void);
void probe_skerry(void);
void probe_streams(void);
void probe_terminal(void);
void probe_undrained(void);
void probe_threads(void);

void end_by_alarm(void);
void end_in_a_fault_handler(void);
void end_in_a_later_thread(void);
void end_with_no_room_for_a_handler(void);

#endif
