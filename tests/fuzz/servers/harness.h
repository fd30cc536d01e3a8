/*
 * Fuzzing a server: the real one, on the real library, kernel and DTUs
 *
 * An input is a list of moves by a few hostile clients. Throughout, no server
 * may end or wait for a client, and no hostile client may see the witness's
 * SECRET. The witness must be served while they are there and when they have
 * gone, and the servers must then hold just what they held before.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_HARNESS_H
#define TESTS_FUZZ_SERVERS_HARNESS_H

#include "tests/fuzz/servers/program.h"

typedef void Move(const Client *client, Input *input);

typedef struct Subject {
    /* Optional: called once, before any input. */
    void (*set_up)(void);

    /* Starts the server at SEL_SERVICE, and gives the witness what it uses. */
    void (*start)(Input *input);

    /* Gives a new hostile client its start. The witness has its VPE. */
    void (*equip)(const Client *client, Selector vpe);

    /* Those of its protocol. The harness adds what any client can do. */
    Move *const *moves;
    size_t move_count;

    /* Optional: a hostile client has a reply to that operation. */
    void (*learn)(unsigned operation, const void *data, size_t size);

    /* The witness uses what it has, beside the hostile clients. */
    void (*check_old)(void);

    /* Optional: removes what may outlast a client, like files or orphans. */
    void (*clean_up)(void);

    /* The witness, alone, takes something new and gives it back. */
    void (*check_new)(void);
} Subject;

/* Each target defines it. */
extern const Subject subject;

/* A server's quota, ample or tight. It needs `memory` whatever it is asked. */
Resources take_quota(Input *input, uint64_t memory);

#endif
