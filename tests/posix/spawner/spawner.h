/*
 * A plain Linux program that checks fork and exec
 *
 * tests/e2e/test_fork_exec.py runs it on the host too, so Linux vouches for
 * every expectation but those of skerry.c and room.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_POSIX_SPAWNER_H
#define TESTS_POSIX_SPAWNER_H

#include <signal.h>
#include <sys/wait.h>

#include "../probe.h"

#define SELF "/proc/self/exe"
#define WORDS(...) ((char *[]){ __VA_ARGS__, NULL })

/* The exit code of a child, or minus the signal that ended it */
int outcome_of(pid_t child);

/* Forks a child that exits with zero once the function has returned. */
pid_t start_child(void (*function)(void));

#define IN_CHILD(function) CHECK(outcome_of(start_child(function)) == 0)

/* Runs a program to its end, and returns what it has printed. */
const char *output_of(const char *path, char *const arguments[]);

void make_program(const char *path, const char *text);

/* What an executed copy of this program does: `spawner as ROLE ...` */
int play_role(char **words);

/* Each runs in an empty working directory. */
void check_fork(void);
void check_vfork(void);
void check_exec(void);
void check_scripts(void);
void check_threads_and_handlers(void);
void check_refusals(void);
void check_quota(void);
void check_without_pager(void);
void check_idle_children(void);
void check_former_mappings(void);
void check_file_in_pieces(void);

#endif
