/*
 * Runs servers on cores of the rig, each as a coroutine
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_PROGRAM_H
#define TESTS_FUZZ_SERVERS_PROGRAM_H

#include "tests/fuzz/servers/board.h"
#include "tests/fuzz/servers/seam/image.h"

typedef struct Program Program;

/* What the servers have at one time */
typedef struct Holdings {
    unsigned selectors;
    unsigned messages;
    unsigned heap_blocks;
    uint64_t pages;
} Holdings;

void programs_set_up(void);

/* Makes a VPE with that quota, for the image as it was before it first ran. */
Program *program_create(const Image *image, Resources quota);

/* Passes on one of init's capabilities. */
void program_grant(Program *program, const char *name, Selector source,
                   unsigned rights);

/* Starts it as the server of a new service, which init gets at `service`. */
void program_serve(Program *program, const char *name, Selector service);

/* Lets each run for as long as it can. False if none could. */
bool programs_run(void);

/* The server that comes to that command from now stands still before it. */
void programs_stall_at(unsigned command);
void programs_go_on(void);

/* Whether each sleeps in its loop, where any client can wake it */
bool programs_are_idle(void);

Holdings programs_holdings(void);
void programs_end(void);

#endif
