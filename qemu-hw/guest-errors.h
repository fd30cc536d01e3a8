/*
 * What -d guest_errors says of a CU that misuses its DTU or its memory
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_GUEST_ERRORS_H
#define SKERRY_GUEST_ERRORS_H

#include "exec/memory.h"

#include "dtu/dtu.h"

/* Logs one line, which begins with the PE and its VPE. */
void skerry_guest_error(const Dtu *dtu, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/* The same for a core's load or store. The monitor's are not the guest's. */
void skerry_access_error(const Dtu *dtu, const char *access, hwaddr address,
                         const char *why);

/* For any command that has failed. Few of those are the guest's error. */
void skerry_command_failed(const Dtu *dtu, const DtuCommand *command,
                           Status status);

/* For the addresses of a core at which it has nothing. The opaque is its Dtu.
 */
extern const MemoryRegionOps skerry_nothing_ops;

#endif
