/*
 * The processes, and who has authority over which
 *
 * Each process has a keeper, at first the session that created it. A session
 * may have been made for a process, which links them into a tree. When a
 * session closes, the running processes in its keeping are adopted by the next
 * one up. That one may kill them, but gets no record of their end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PROCESS_TABLE_H
#define PROCESS_TABLE_H

#include "abi/process.h"
#include "servers/process/job.h"
#include "skerry/server.h"

/* The VPE, then its memory */
#define PROCESS_CAPS 2

/* The server also holds the DRAM of a flat one, or the two gates of a link. */
#define PROCESS_SELECTORS (PROCESS_CAPS + 2)

typedef struct Process Process;

/* The state of one session */
typedef struct Keeper {
    Process *process; /* that it was made for, if any */
    Message wait;     /* its id is zero unless a WAIT is open */
    uint32_t awaited;
} Keeper;

struct Process {
    Link link;
    VpeInfo info;  /* its state is VPE_CREATED, VPE_RUNNING or VPE_DEAD */
    Selector caps; /* until it is dead */
    Job *job;
    Keeper *keeper;  /* NULL if there is none left above it */
    Client *session; /* the one that was made for it, if any */
    bool adopted;
    bool killed;
};

Status table_create(Keeper *keeper, const ProcessCreateRequest *request,
                    Process **created);
Process *table_find(uint32_t id);

/* Finds a process that this very session created. Fails with ERR_NO_PROCESS. */
Status table_find_child(const Keeper *keeper, uint32_t id, Process **process);

/* A dead child that matches; ERR_WOULD_BLOCK if all that match still run */
Status table_find_ended(const Keeper *keeper, uint32_t id, Process **process);

Status table_map_flat(const Process *process);
Status table_start(Process *process, uint64_t entry);
Status table_kill(const Keeper *keeper, uint32_t id, unsigned signal,
                  bool descendants);

/* Releases what a process held when it ended, and leaves its record. */
void table_bury(Process *process, const VpeExit *exit);

/* Ends a process if need be, and drops its record. */
void table_remove(Process *process);

/* For a session that closes */
void table_release_keeper(Keeper *keeper);

/* link.c */
Status link_create(const Process *writer, const Process *reader);

#endif
