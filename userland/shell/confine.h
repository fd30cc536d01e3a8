/*
 * The prefix "confine": a command that gets only what its options name
 *
 * The shell merely chooses what to hand over. The kernel and the servers hold
 * the command to it (thesis 4.6.2, 4.7.1).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_CONFINE_H
#define SHELL_CONFINE_H

#include "abi/process.h"
#include "userland/shell/command.h"

/* One mount is left for the working directory. */
#define CONFINE_MAX_DIRECTORIES (VFS_MAX_MOUNTS - 1)

typedef struct GivenDirectory {
    char *path;     /* as it was named, but absolute */
    char *physical; /* without symbolic links, and with a final slash */
    bool is_writable;
} GivenDirectory;

typedef struct Confinement {
    ProcessLimits limits; /* without any right to the quota */
    GivenDirectory directories[CONFINE_MAX_DIRECTORIES];
    size_t directory_count;
} Confinement;

/* For PREFIX_CONFINE and its options. It fails as by command_fail. */
void confine_note(Command *command, PrefixKind kind, const char *value);

/* Hands the command's VPE its directories and descriptors. */
Status confine_bequeath(Command *command);

/* It may be NULL. */
void confinement_free(Confinement *confinement);

#endif
