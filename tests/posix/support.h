/*
 * What the Linux programs of this folder share
 *
 * A check that fails ends its process with status 1. So does any of these
 * functions, unless its name begins with `try`.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_POSIX_SUPPORT_H
#define TESTS_POSIX_SUPPORT_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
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

_Noreturn void check_failed(const char *file, int line, const char *text);

#define CHECK(condition) \
    ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define FAILS(call, error) CHECK((long)(call) == -1 && errno == (error))

/* Returns a descriptor of a new file with that text, at its start. */
int make_file(const char *path, const char *text);

bool file_holds(const char *path, const char *bytes, size_t size);
bool all_bytes_are(const void *bytes, int value, size_t size);

#define HOLDS(path, text) CHECK(file_holds(path, text, sizeof(text) - 1))

void close_both(const int ends[2]);

/* In bytes, as sysinfo has it */
uint64_t free_memory(void);

/* Forks a child that exits with zero once the function has returned. */
pid_t start_child(void (*function)(void));
pid_t try_start_child(void (*function)(void));

/* Whom such a child signals: once a check has failed, getppid is a stranger. */
extern pid_t first_parent;

/* For a child that only has to be there */
_Noreturn void sleep_for_ever(void);

/* Waits for the child, and returns the whole status word. */
int status_of(pid_t child);

/* Its stack is small, so that many fit a scratchpad. */
pthread_t start_thread(void *(*function)(void *), const void *argument);

/* Waits for the thread, and returns its result. */
long join(pthread_t thread);

/* A word of the command line. A table of them ends with an empty one. */
typedef struct Command {
    const char *name;
    void (*run)(void);
} Command;

const Command *command_find(const Command table[], const char *name);

/* Runs each in a new directory, and then prints "NAME ok". */
void commands_run(const Command table[], char *const names[]);

#endif
