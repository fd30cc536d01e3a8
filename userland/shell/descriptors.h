/*
 * The descriptors that a command will have
 *
 * The shell's own stay as they are. Pipes and redirections change a table that
 * says which of the shell's descriptors the command gets under each number.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_DESCRIPTORS_H
#define SHELL_DESCRIPTORS_H

#include "skerry/vfs.h"
#include "userland/shell/syntax/tree.h"

#define CLOSED (-1)

typedef struct Descriptors {
    InheritedFile files[DESCRIPTOR_LIMIT];
    bool owned[DESCRIPTOR_LIMIT];
} Descriptors;

/* Begins with those that the shell itself inherited. */
void descriptors_init(Descriptors *descriptors);
void descriptors_close(Descriptors *descriptors);

int descriptors_get(const Descriptors *descriptors, int number);

/* The table takes over `fd`, which is close-on-exec or CLOSED. */
void descriptors_set(Descriptors *descriptors, int number, int fd);

/* The number of the descriptor that a redirection copies, as text; or NULL */
const char *redirection_original(RedirectionKind kind, const char *target);

Status descriptors_redirect(Descriptors *descriptors, int number,
                            RedirectionKind kind, const char *target);

#endif
