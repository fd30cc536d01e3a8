/*
 * What a program is told: its path, its arguments and its environment
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef LIB_INVOCATION_H
#define LIB_INVOCATION_H

#include "userland/lib/load/executable.h"

#pragma GCC visibility push(hidden)

/* How many scripts may stand between a path and its executable, as in Linux */
#define MAX_SCRIPTS 4

typedef struct Invocation {
    const char *path;

    /*
     * For a script, these come in place of its first argument: an interpreter
     * and perhaps an option for each "#!" line, then the script's path. The
     * list is filled from the back, and ends with NULL.
     */
    const char *prefix[2 * MAX_SCRIPTS + 2];
    unsigned prefix_start;
    unsigned scripts; /* that were opened on the way */
    char lines[MAX_SCRIPTS][EXECUTABLE_HEAD_SIZE];

    char *const *arguments;
    char *const *environment;

    /* The executable's absolute path; empty if that is `path`, or unknown */
    char executable[FILE_PATH_SIZE];
} Invocation;

/* Either list may be NULL. */
void invocation_init(Invocation *invocation, const char *path,
                     char *const arguments[], char *const environment[]);

/*
 * Opens the file that is to run, which for a script is its interpreter. `file`
 * is where the invocation's path leads.
 */
Status invocation_open(Invocation *invocation, const char *file,
                       Executable *program);

/* Gives at least the size of its strings, or ERR_ARGUMENTS_TOO_LONG. */
Status invocation_measure(Invocation *invocation, size_t *size);

/* Writes them to the target's `strings`, and counts them in its header. */
Status invocation_write(const Invocation *invocation, const LoadTarget *target);

#pragma GCC visibility pop

#endif
