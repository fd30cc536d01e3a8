/*
 * The table of endpoint.c, for a path on which every instruction counts
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef LIB_ENDPOINT_H
#define LIB_ENDPOINT_H

#include "userland/lib/internal.h"

#pragma GCC visibility push(hidden)

typedef enum EndpointUse {
    USE_NONE,
    USE_SEND,
    USE_MEMORY,
    USE_SEMAPHORE,
    USE_RECEIVE,
    USE_RESERVED,
} EndpointUse;

typedef struct Endpoint {
    EndpointUse use;
    Selector selector;
    uint64_t last_used; /* zero while it is free */
    void *buffer;
    size_t buffer_size;
} Endpoint;

extern Endpoint endpoints[DTU_MAX_ENDPOINTS];
extern uint64_t endpoint_uses;

/* Notes a use, if the endpoint serves the selector. The DTU checks its type. */
static inline bool endpoint_use_for(unsigned endpoint, Selector selector)
{
    if (endpoints[endpoint].selector != selector) {
        return false;
    }
    endpoints[endpoint].last_used = ++endpoint_uses;
    return true;
}

/* endpoint_bind_send, with no call for a gate that is where it says */
static inline Status endpoint_keep_send(SendGate *gate)
{
    if (__builtin_expect(gate->endpoint < DTU_MAX_ENDPOINTS &&
                             endpoints[gate->endpoint].use == USE_SEND &&
                             endpoint_use_for(gate->endpoint, gate->selector),
                         1)) {
        return ERR_NONE;
    }
    return endpoint_bind_send(gate);
}

#pragma GCC visibility pop

#endif
