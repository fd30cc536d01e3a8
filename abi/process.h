/*
 * The protocol of the process server
 *
 * A process is a VPE that the server owns, so it can outlive its creator. Its
 * id is the VPE's. The session that created it may start it and wait for it.
 * That session and those of its ancestors may signal it, and so may its family:
 * the processes that are related to it by FORK alone. It begins with its
 * creator's priority, or the server's if that is lower.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_PROCESS_H
#define ABI_PROCESS_H

#include "abi/syscall.h"

#define PROCESS_SERVICE "processes"

/* The grant under which a process finds the session that was made for it */
#define PROCESS_SESSION_GRANT "processes:session"

/* One for a wait, and one for what the client does meanwhile */
#define PROCESS_CREDITS 2

/* What CREATE obtains: the VPE, then its memory */
#define PROCESS_CAPS 2

#define PROCESS_ANY 0
#define PROCESS_NEW_JOB 0
#define PROCESS_MAX_SIGNAL 64

/* An orphan's parent, and the session of job control that all begin in */
#define PROCESS_INIT 1

/* For WAIT and KILL: `id` is a process group, and zero the caller's. */
#define PROCESS_GROUP 4U

/* For WAIT */
#define PROCESS_NO_BLOCK 1U    /* ERR_WOULD_BLOCK instead of waiting */
#define PROCESS_KEEP_RECORD 8U /* for another WAIT */

/* For KILL */
#define PROCESS_DESCENDANTS 2U /* also all that it started */
#define PROCESS_EVERYONE 16U   /* all that the caller may signal, but itself */

/* With DESCENDANTS: only the foreground group, if its family has set one */
#define PROCESS_FOREGROUND 32U

/* For START: with all that it starts, for TAKE_COUNTERS */
#define PROCESS_COUNTED 64U

typedef enum ProcessOperation {
    /* The data of a SESSION_OBTAIN for two capabilities */
    PROCESS_CREATE = 1, /* the VPE and its memory; the answer is a VpeInfo */
    PROCESS_SESSION,    /* a session for a process that is not yet started */

    /* Messages */
    PROCESS_START,       /* at the address `value` */
    PROCESS_DISCARD,     /* one that was never started, leaving no record */
    PROCESS_WAIT,        /* until it has ended; takes its record */
    PROCESS_CANCEL_WAIT, /* the session's WAIT ends with ERR_CANCELLED */
    PROCESS_KILL,        /* with the signal `value`; zero only checks */
    PROCESS_MAP,         /* makes a new one flat, on a paged core */
    PROCESS_LINK, /* a new accelerator's output to the input of `value` */

    /* A SESSION_OBTAIN again: CREATE and SESSION, in the caller's family */
    PROCESS_FORK,

    /* Messages again */
    PROCESS_TAKE_SIGNAL,   /* from now on, those in `value` are kept */
    PROCESS_RELEASE,       /* the caller has replaced its program */
    PROCESS_AWAIT_RELEASE, /* as WAIT, until that or the end; takes nothing */
    PROCESS_KILL_ORPHANS,  /* all that a former child has left behind */
    PROCESS_DROP_RECORDS,  /* whether children that end leave none: `value` */

    /* Job control. The id zero is the caller's. */
    PROCESS_DESCRIBE,
    PROCESS_SET_GROUP,      /* to `value`; zero is the process's own id */
    PROCESS_NEW_SESSION,    /* which has no terminal */
    PROCESS_SET_FOREGROUND, /* of the caller's family, to the group `value` */
    PROCESS_LEAVE_TERMINAL,

    /* A SESSION_OBTAIN: as CREATE, in a quota of its own within the job's */
    PROCESS_CREATE_LIMITED,

    /* A message: the sum of the COUNTED children that have ended meanwhile */
    PROCESS_TAKE_COUNTERS,
} ProcessOperation;

typedef struct ProcessRequest {
    uint32_t operation;
    uint32_t id;
    uint64_t flags;
    uint64_t value;
} ProcessRequest;
_Static_assert(sizeof(ProcessRequest) == 24, "ProcessRequest has no padding");

typedef struct ProcessCreateRequest {
    uint32_t operation;
    uint32_t job; /* a process whose quota to share, or PROCESS_NEW_JOB */
    uint64_t kinds;
    uint64_t group;
    uint64_t pe;
    char name[VPE_NAME_SIZE];
} ProcessCreateRequest;
_Static_assert(sizeof(ProcessCreateRequest) == 64,
               "ProcessCreateRequest has no padding");

/*
 * Without RIGHT_INSPECT, the process and all that it starts are confined: they
 * learn of no process but each other, and are killed when the first one ends.
 */
typedef struct ProcessLimits {
    Resources most;
    uint64_t rights; /* to its quota */
} ProcessLimits;

typedef struct ProcessLimitedRequest {
    ProcessCreateRequest create;
    ProcessLimits limits;
} ProcessLimitedRequest;
_Static_assert(sizeof(ProcessLimitedRequest) == 96,
               "ProcessLimitedRequest has no padding");

typedef struct ProcessForkRequest {
    uint32_t operation;
    Selector session; /* where the child gets the capabilities of its own */
    char name[VPE_NAME_SIZE];
} ProcessForkRequest;
_Static_assert(sizeof(ProcessForkRequest) == 40,
               "ProcessForkRequest has no padding");

typedef struct ProcessForkAnswer {
    VpeInfo info;
    uint64_t has_priority; /* the caller's, which may be above the server's */
} ProcessForkAnswer;
_Static_assert(sizeof(ProcessForkAnswer) == 112,
               "ProcessForkAnswer has no padding");

typedef struct ProcessReply {
    uint32_t status;
    uint32_t survives; /* after a KILL of `id`: the signal has not ended it */
    VpeInfo info;      /* after a WAIT */
} ProcessReply;
_Static_assert(sizeof(ProcessReply) == 112, "ProcessReply has no padding");

typedef struct ProcessSignal {
    uint32_t signal; /* zero if none was kept */
    uint32_t sender; /* zero if that is no process */
    uint32_t has_more;
    uint32_t is_child_end; /* the sender's, with this exit */
    VpeExit exit;
} ProcessSignal;

typedef struct ProcessSignalReply {
    uint32_t status;
    uint32_t reserved;
    ProcessSignal taken;
} ProcessSignalReply;
_Static_assert(sizeof(ProcessSignalReply) == 64,
               "ProcessSignalReply has no padding");

typedef struct ProcessCountersReply {
    uint32_t status;
    uint32_t reserved;
    PerfCounters counters;
} ProcessCountersReply;
_Static_assert(sizeof(ProcessCountersReply) == 72,
               "ProcessCountersReply has no padding");

typedef struct ProcessRelations {
    uint32_t parent; /* zero if that lives and is no process */
    uint32_t group;
    uint32_t session;
    uint32_t foreground; /* a group; zero for a process without the terminal */
} ProcessRelations;

typedef struct ProcessRelationsReply {
    uint32_t status;
    ProcessRelations relations;
} ProcessRelationsReply;
_Static_assert(sizeof(ProcessRelationsReply) == 20,
               "ProcessRelationsReply has no padding");

#endif
