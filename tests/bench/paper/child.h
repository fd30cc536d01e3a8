/*
 * Children that run a function of their parent, at the two ends of a pipe
 *
 * These end the program if anything fails.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_PAPER_CHILD_H
#define BENCH_PAPER_CHILD_H

#include "skerry/vpe.h"

/* Waits for it to exit with 0, and destroys it. */
void child_await(Vpe *child);

/*
 * Runs clones named "writer" and "reader", with a new pipe from the one's
 * standard output to the other's standard input. The region lasts from their
 * start until both are gone.
 */
void children_pipe(const char *region, const Placement *placement,
                   VpeFunction *writer, VpeFunction *reader);

#endif
