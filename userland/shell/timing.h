/*
 * What `time` measures of a pipeline, and prints
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_TIMING_H
#define SHELL_TIMING_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Timing {
    uint64_t start;
    bool has_processes; /* that the process server counts */
} Timing;

/* From now on the shell's own counters are for the pipeline's builtins. */
Timing timing_begin(void);

/* Writes to the shell's standard error. */
void timing_report(const Timing *timing);

#endif
