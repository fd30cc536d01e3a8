/*
 * What the DTUs may do, going by what the kernel has set up
 *
 * The oracle keeps books of its own. It sees every packet and every access to
 * memory, and fails the input at the first that the books do not allow.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_DTU_ORACLE_H
#define TESTS_FUZZ_DTU_ORACLE_H

#include "abi/accelerator.h"
#include "abi/layout.h"
#include "tests/unit/dtu/fixture.h"

#define USERS 6
#define USER_ENDPOINTS ACCELERATOR_ENDPOINTS

/* A scratchpad, and the frames that a paged VPE may be granted */
#define USER_PAGES 4
#define SHARED_FRAMES 8

/* The frames that each user has in the DRAM, after the shared ones */
enum {
    FRAME_DIRECTORY,
    FRAME_LEAF,
    FRAME_PAGE_TABLE,
    FRAME_BUFFERS,
    FRAME_SWAP,
    USER_FRAMES = FRAME_SWAP + USER_PAGES
};

/* The slots of the semaphore unit, and each user's first endpoint for one */
#define SEMAPHORES 2
#define EP_SEMAPHORE (SPARE + 1)

#define FIRST_SHARED_FRAME 1
#define DRAM_FRAMES (FIRST_SHARED_FRAME + SHARED_FRAMES + USERS * USER_FRAMES)

typedef struct Channel {
    EndpointConfig config; /* its credits are the most that the DTU may have */
    uint64_t serial;
} Channel;

typedef struct User {
    RigElement *home;  /* a PE of its kind */
    RigElement *place; /* its PE, a bank, or its context */
    uint32_t vpe;
    unsigned first_frame;
    Channel channels[USER_ENDPOINTS];
    PerfCounters traffic;
    uint8_t rights[DRAM_FRAMES];
} User;

extern User users[USERS];

/* Empties the books. */
void oracle_reset(void);
void oracle_watch(RigElement *element);

/* From now on it checks only that each DTU keeps within its memory. */
void oracle_close_books(void);

/* The kernel has configured an endpoint, or with zeros invalidated it. */
void oracle_note_endpoint(User *user, unsigned endpoint, EndpointConfig config);

/* Compares the state of all DTUs with the books. */
void oracle_check(void);

/* These return NULL if there is none. */
User *user_at(const Dtu *dtu);
User *user_with_id(uint32_t vpe);

#endif
