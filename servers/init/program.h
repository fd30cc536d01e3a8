/*
 * Starting one program of the manifest
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef INIT_PROGRAM_H
#define INIT_PROGRAM_H

#include "abi/manifest.h"
#include "skerry/vpe.h"

typedef struct Program {
    const ManifestProgram *description;
    char *arguments;    /* one after the other */
    uint64_t flat_size; /* the most DRAM that it takes, on a paged core */
    Selector service;   /* zero if it serves none */
    bool running;
    Vpe vpe;
} Program;

/*
 * Comes before any program starts. Creates its service, if any, so that clients
 * may start before it does, and keeps its memory out of the others' quotas.
 * `position` counts the programs that start before it.
 */
Status program_prepare(Program *program, unsigned position);

/* Reports why, if it fails. `all` are the manifest's programs, in order. */
Status program_start(Program *program, const Program all[]);

#endif
