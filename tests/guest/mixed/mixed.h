/*
 * The mixed workload: its jobs, and what they share
 *
 * A job runs in a process of its own, which may be killed at any moment. Its
 * helpers then see their pipes break, so they only exit with a status, and
 * leave the checks to the job. They also end without it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_MIXED_H
#define TESTS_GUEST_MIXED_H

#include <sys/types.h>

#include "tests/guest/children.h"

void job_pipeline(void);
void job_relay(void);
void job_threads(void);
void job_forks(void);
void job_mappings(void);
void job_offload(void);
void job_revocations(void);

/* Each job writes once. The check waits until the last orphan has ended. */
void journal_open(void);
void journal_write(void);
void journal_check(void);

/* Both come from the core's generator, and so from the machine's seed. */
unsigned random_below(unsigned limit);
uint64_t random_duration(uint64_t longest);

/* Sleeps, yields or does nothing. */
void dawdle(void);

/* Letters that depend on the key and on their place */
void fill_letters(char *letters, size_t size, unsigned key);
bool has_letters(const char *letters, size_t size, unsigned key);

/* In pieces of random sizes. Reading ends early only at the end of the file. */
bool write_all(int fd, const char *data, size_t size);
size_t read_all(int fd, char *data, size_t capacity);

/* A new file, which has lost its name already unless the job is killed first */
int open_scratch_file(void);
void remove_scratch_file(pid_t job);

/* Zeros that later children share */
void *map_shared(size_t size);

pid_t fork_checked(void);

/* Waits for a child, and gives its status as a shell would. */
int status_of(pid_t child);

#endif
