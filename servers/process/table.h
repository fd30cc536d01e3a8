/*
 * The processes, and who has authority over which
 *
 * Each process has a keeper, at first the session that created it. A session
 * may have been made for a process, which links them into a tree. When a
 * session closes, the running processes in its keeping are adopted by the next
 * one up. That one may signal them, but gets no record of their end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PROCESS_TABLE_H
#define PROCESS_TABLE_H

#include "abi/process.h"
#include "servers/payer/payer.h"
#include "servers/process/job.h"

/* The server also holds the DRAM of a flat one, or the two gates of a link. */
#define PROCESS_SELECTORS (PROCESS_CAPS + 2)

typedef struct Process Process;

/*
 * Those related by FORK alone. Each began with all of its parent's memory and
 * files, so they need no protection from each other.
 */
typedef struct Family {
    unsigned holders;    /* records and keepers */
    unsigned living;     /* processes that have not ended */
    uint32_t foreground; /* at first the group that it began in */
    bool has_set_foreground;
} Family;

/* The state of one session */
typedef struct Keeper {
    Payer *payer;
    Process *process; /* that it was made for, if any */
    Family *family;   /* that one's; or else none until it forks */

    /* Its processes, each in one of these */
    List children; /* that have not ended */
    List records;  /* of those that have, by rising id */
    List orphans;

    Message wait; /* its id is zero unless a WAIT is open */
    uint32_t awaited;
    uint32_t wait_flags;
    bool awaits_release;
    bool drops_records;
    PerfCounters counted; /* for TAKE_COUNTERS */
} Keeper;

/* Signal n is bit n - 1. One that is sent again before it is taken is lost. */
typedef struct Signals {
    uint64_t handled;
    uint64_t kept;
    uint32_t senders[PROCESS_MAX_SIGNAL];
    VpeExit child_exit; /* if that has caused the SIGCHLD that is kept */
} Signals;

typedef struct Counting {
    bool is_on;
    bool is_asked;            /* by its creator, and not just inherited */
    PerfCounters descendants; /* that have ended */
} Counting;

struct Process {
    Link link;
    Link in_bucket; /* by its id */
    Link in_keeper;
    VpeInfo info;  /* its state is VPE_CREATED, VPE_RUNNING or VPE_DEAD */
    Selector caps; /* until it is dead */
    Job *job;
    Payer *payer; /* that of the session which created it */
    bool is_flat;
    bool ends_job; /* it is the first of a confined one */
    Family *family;
    Keeper *keeper;  /* NULL if there is none left above it */
    Client *session; /* the one that was made for it, if any */
    uint32_t line;   /* the keeper's own child that it is, or descends from */
    bool adopted;
    bool killed;
    bool has_released;

    /* Job control */
    uint32_t group;
    uint32_t leader; /* of its session, in the sense of setsid */
    bool has_terminal;

    Signals signals;
    Counting counting;
};

extern List processes;

#define FOR_EACH_PROCESS(process) \
    LIST_FOR_EACH (process, &processes, Process, link)

/* `limits` may be NULL. */
Status table_create(Keeper *keeper, const ProcessCreateRequest *request,
                    const ProcessLimits *limits, Process **created);
Status table_fork(Keeper *keeper, const char name[VPE_NAME_SIZE],
                  Process **created, bool *has_priority);
void table_attach_session(Process *process, Client *session);

Process *table_find(uint32_t id);

/* Whether the session may learn that it exists. The process may be NULL. */
bool table_is_visible(const Process *process, const Keeper *keeper);

/* One that this very session created. Fails with ERR_NO_PROCESS. */
Status table_find_child(const Keeper *keeper, uint32_t id, Process **process);

/* The id of the session's child that a process is or descends from, or zero */
uint32_t table_line_below(const Process *process, const Keeper *keeper);

Status table_start(Process *process, uint64_t entry, bool is_counted);

/* Releases what a process held when it ended, and leaves its record. */
void table_bury(Process *process, const VpeExit *exit);

/* Ends a process if need be, and drops its record. */
void table_remove(Process *process);

/* For a session that closes */
void table_release_keeper(Keeper *keeper);

/* wait.c */

/* For WAIT and AWAIT_RELEASE. It answers the message, now or later. */
void wait_begin(Keeper *keeper, const ProcessRequest *request,
                const Message *message);
void wait_cancel(Keeper *keeper);

/* Answers the session's wait, unless that has to go on. */
void wait_try_to_end(Keeper *keeper);

/* signal.c */

Status signal_send(const Keeper *keeper, const ProcessRequest *request,
                   uint32_t *survives);
void signal_kill_orphans(const Keeper *keeper, uint32_t line);
void signal_kill_job(const Job *job);
void signal_child_end(const Process *child);

/* Interrupts a process for which signals are kept, if it has started. */
void signal_announce(const Process *process);

ProcessSignal signal_take(Process *process, uint64_t handled);

/* group.c */

/* The group that a request with PROCESS_GROUP means; zero, if there is none */
uint32_t group_named(const Keeper *keeper, uint32_t id);

/* The group that gets a Ctrl-C for a process; zero for all that it started */
uint32_t group_in_foreground(const Process *process);

Status group_describe(const Keeper *keeper, uint32_t id,
                      ProcessRelations *relations);
Status group_set(const Keeper *keeper, uint32_t id, uint64_t group);
Status group_begin_session(Process *process);
Status group_set_foreground(const Process *process, uint64_t group);

/* cost.c */

/* Fails unless the payer can afford another process. */
Status cost_check(const Payer *payer);

/* A new process is charged as a living one, and as a record. */
void cost_charge(const Process *process);
void cost_refund_life(const Process *process);
void cost_refund_record(const Process *process);

/* Gives it memory from the server's own quota, until its end. */
Status cost_map_flat(Process *process);

/* count.c */

/* Before its start, and after its end while the server still holds its VPE */
void count_begin(Process *process, bool is_asked);
void count_end(const Process *process);

Status count_take(Keeper *keeper, PerfCounters *counters);

/* link.c */
Status link_create(const Process *writer, const Process *reader);

#endif
