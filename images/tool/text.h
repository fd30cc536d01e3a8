/*
 * Messages and paths
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TOOL_TEXT_H
#define TOOL_TEXT_H

#include "abi/error.h"

#include <stdio.h>

/*
 * Escapes control characters, so that no name breaks a line or a terminal, and
 * a backslash that could be taken for an escape.
 */
void print_name(FILE *stream, const char *name);

/* Prints "SUBJECT: CAUSE" as a line of standard error. */
void complain(const char *subject, const char *cause);

/* These complain and exit. */
_Noreturn void fail(const char *subject, const char *cause);
_Noreturn void fail_with_errno(const char *subject);
void require(Status status, const char *subject);

/* The results are from malloc. */
char *text_format(const char *format, ...)
    __attribute__((format(printf, 1, 2)));
char *path_join(const char *directory, const char *name);

/* A pattern for mkstemp, in the directory that `path` is in */
char *path_temporary(const char *path);

/* What follows the last slash, which may be nothing */
const char *path_last(const char *path);

#endif
