/*
 * Replacing the caller's program by another, in the same VPE
 *
 * The new program is loaded beside the old one, at an offset in the caller's
 * own address space. The helper then has the pager drop the old program and
 * move the new one down. So the VPE keeps its id and its sessions, and the old
 * program is unharmed until nothing can be refused any more.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef LIB_REPLACE_H
#define LIB_REPLACE_H

#include "userland/lib/load/invocation.h"

#pragma GCC visibility push(hidden)

typedef struct Replacement {
    LoadTarget target;
    uint64_t end; /* of the program, which begins at LAYOUT_POSIX or above */
    uint64_t entry;
    size_t allocated; /* for the strings; zero if they follow the old ones */
    StartHeader start;
} Replacement;

/* The caller needs a pager. After an error all is as it was. */
Status replacement_stage(Replacement *replacement, Invocation *invocation,
                         Executable *program);

/* One of these two follows. */
void replacement_abandon(const Replacement *replacement);

/* Leaves only what the new program is told of, and enters that. */
_Noreturn void replacement_enter(Replacement *replacement);

#pragma GCC visibility pop

#endif
