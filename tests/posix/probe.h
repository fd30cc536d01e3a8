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

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE ((size_t)4096)
#define MIB ((size_t)1 << 20)

/* No program has memory here. The compiler must not know that. */
extern void *volatile bad_pointer;

_Noreturn void probe_fail(const char *file, int line, const char *text);

#define CHECK(condition) \
    ((condition) ? (void)0 : probe_fail(__FILE__, __LINE__, #condition))
#define FAILS(call, error) CHECK((long)(call) == -1 && errno == (error))

/* Returns a descriptor of a new file with that text, at its start. */
int make_file(const char *path, const char *text);

bool file_holds(const char *path, const char *bytes, size_t size);
bool all_bytes_are(const void *bytes, int value, size_t size);

#define HOLDS(path, text) CHECK(file_holds(path, text, sizeof(text) - 1))

/* Waits for the child, and returns the whole status word. */
int status_of(pid_t child);

/* Waits for the thread, and returns its result. */
long join(pthread_t thread);

/* Blocks or unblocks one signal. */
void change_mask(int how, int signal);

/* Each runs in an empty working directory. */
void probe_copies(void);
void probe_entry(void);
void probe_files(void);
void probe_locks(void);
void probe_memory(void);
void probe_names(void);
void probe_page_faults(void);
void probe_paging(void);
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
