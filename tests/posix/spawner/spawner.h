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

#include <sys/wait.h>

#include "../support.h"

#define SELF "/proc/self/exe"
#define WORDS(...) ((char *[]){ __VA_ARGS__, NULL })

/* The exit code of a child, or minus the signal that ended it */
int outcome_of(pid_t child);

/* For a child: returns once its parent has closed this pipe. */
extern int lifeline[2];
void await_lifeline(void);

#define IN_CHILD(function) CHECK(outcome_of(start_child(function)) == 0)

/* Runs a program to its end, and returns what it has printed. */
const char *output_of(const char *path, char *const arguments[]);

void make_program(const char *path, const char *text);

/* What an executed copy of this program does: `spawner as ROLE ...` */
int play_role(char **words);

/* Checks of vfork.c, which a thread repeats */
void a_vfork_childs_writes_come_back(const char *path, int outcome);
void posix_spawn_redirects_and_reports_a_failed_exec(void);

/* Each group runs in an empty working directory. */
void spawner_fork(void);
void spawner_vfork(void);
void spawner_exec(void);
void spawner_scripts(void);
void spawner_threads(void);

/* Groups of one check each, which hold on Skerry alone */
void exec_says_what_is_wrong_with_an_elf_file(void);
void forks_end_at_the_quota_and_leak_nothing(void);
void fork_and_exec_need_a_pager(void);
void idle_children_share_their_parents_pages(void);
void former_mappings_cost_a_fork_nothing(void);
void a_file_mapped_in_pieces_is_one_mapping(void);

#endif
