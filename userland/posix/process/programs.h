/*
 * What fork, exec and /proc/self/exe ask of each other, and others of them
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_PROGRAMS_H
#define POSIX_PROGRAMS_H

#include "userland/lib/load/invocation.h"

/* fork.c */

/* Whether there is a pager. If not, it says so on standard error, once. */
bool posix_check_pager(const char *call);

/* Before an exec or the exit. It does nothing but in the child of a vfork. */
void posix_give_back_memory(void);

/* Tells the process server of an exec, for which a parent may be waiting. */
void posix_release_parent(void);

/* exec.c */

/* Writes "subject: text" as a line to standard error. */
void posix_complain(const char *subject, const char *text);

/* Ends the old program's hold on the process: its name, signals and parent. */
void posix_leave_program(const char *name, StartSignals *signals);

/* exec_stream.c */

/*
 * Has a stack program, or the accelerator that an "@=" file names, take the
 * program's place. Returns only an error: ERR_NOT_EXECUTABLE for other files.
 */
Status posix_become_stream(const char *file, const char *name,
                           char *const arguments[]);

/* own_executable.c */

bool posix_names_executable(const char *path);

/* The program's executable for /proc/self/exe, and any other path as it is */
const char *posix_follow_executable(const char *path);

/* Before the working directory changes */
void posix_remember_executable(void);

/* As vfs_readlink for /proc/self/exe: a path with no link or dots in it */
Status posix_read_executable_link(char *buffer, size_t size, size_t *length);

/* shell_script.c */

#define SCRIPT_ADDED_ARGUMENTS 2

/*
 * For a program that is about to start. Its list ends with NULL, and has room
 * for that many more. Returns how many were added.
 */
size_t posix_pass_script_as_text(char **arguments);

#endif
