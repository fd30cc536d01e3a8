/*
 * A host behind the port, as the terminal and the file server see it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_PORT_H
#define TESTS_FUZZ_SERVERS_PORT_H

#include "abi/host.h"
#include "tests/fuzz/servers/program.h"

#define PORT_DISK_SIZE (96 * PAGE)

typedef struct Host {
    unsigned terminals; /* the channels that are one, a bit each */
    uint32_t rows;
    bool is_slow;  /* it leaves WRITEs to port_finish_write */
    Status status; /* of what is written or saved */

    char last_written; /* to stdout */
} Host;

extern Host host;

void port_reset(void);

/* Gives it the port's gates whose channels are among these. */
void port_grant(Program *program, unsigned channels);

/* Serves a request. False if there was none. */
bool port_step(void);

/* Each answers the oldest request that waits. False if there is none. */
bool port_type(const void *keys, size_t count, Status status);
bool port_finish_write(HostChannel channel);

#endif
