/*
 * Starting one program of the manifest
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef INIT_PROGRAM_H
#define INIT_PROGRAM_H

#include "abi/manifest.h"
#include "servers/init/port.h"
#include "skerry/vpe.h"

typedef struct Program {
    const ManifestProgram *description;
    char *arguments;    /* one after the other */
    uint64_t flat_size; /* the most DRAM that it takes, on a paged core */
    Vpe vpe;
    PortGrant port;
    Selector service; /* zero if it serves none */

    /* Chosen at its first start, and the same at every later one */
    Selector quota;
    Placement placement;

    /* For restart.c */
    uint64_t started_at;
    unsigned early_ends; /* in a row */
    bool restarts;

    bool kills_servers;
    bool running;

    /* For service.c: the request to kill it, until that is answered */
    bool is_being_killed;
    Message killing;
} Program;

/*
 * Comes before any program starts. Creates its service, if any, so that clients
 * may start before it does, and keeps its memory out of the others' quotas.
 * `position` counts the programs that start before it.
 */
Status program_prepare(Program *program, unsigned position);

/*
 * Starts it, and has the server loop watch it under its address. Reports why,
 * if it fails. `all` are the manifest's programs, in order.
 */
Status program_start(Program *program, const Program all[]);

#endif
