/*
 * The protocol of the process server
 *
 * A process is a VPE that the server owns, so it can outlive its creator. Its
 * id is the VPE's. The session that created it may start it and wait for it,
 * and that session and those of its ancestors may kill it. It begins with its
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

#define PROCESS_ANY 0
#define PROCESS_NEW_JOB 0
#define PROCESS_MAX_SIGNAL 64

#define PROCESS_NO_BLOCK 1U    /* WAIT: ERR_WOULD_BLOCK instead of waiting */
#define PROCESS_DESCENDANTS 2U /* KILL: also all that it started */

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
    PROCESS_LINK, /* a new stream accelerator's output to the input of `value`
                   */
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

typedef struct ProcessReply {
    uint32_t status;
    uint32_t reserved;
    VpeInfo info; /* after a WAIT */
} ProcessReply;
_Static_assert(sizeof(ProcessReply) == 112, "ProcessReply has no padding");

#endif
