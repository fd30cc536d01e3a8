/*
 * What init is given, and the protocol of its service, which kills servers
 *
 * Only a program whose manifest says `kill_servers` is granted that. The reply
 * comes once the server has ended, and has been restarted if it is to be.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_INIT_H
#define ABI_INIT_H

#include "abi/syscall.h"

/* On a paged core, init holds the DRAM that it is mapped from, from zero on. */
#define SEL_INIT_FRAMES (SEL_QUOTA + 1)

/* No manifest's service can have a colon in its name. */
#define INIT_SERVICE "init:servers"

typedef enum InitOperation {
    INIT_KILL_SERVER = 1,
} InitOperation;

typedef struct InitRequest {
    uint32_t operation;
    char name[VPE_NAME_SIZE]; /* the program's, with a zero */
} InitRequest;
_Static_assert(sizeof(InitRequest) == 36, "InitRequest has no padding");

typedef struct InitReply {
    uint32_t status;
} InitReply;

#endif
