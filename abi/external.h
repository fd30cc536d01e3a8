/*
 * External commands: how a privileged DTU controls the others (thesis 3.4.3)
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_EXTERNAL_H
#define ABI_EXTERNAL_H

#include "abi/dtu.h"

/* A DTU holds the id of its VPE. It has none after a reset, like a memory's. */
#define VPE_ID_NONE 0

/* X(NAME, name, number, what it does) */
/* clang-format off */
#define DTU_EXTERNALS(X) \
    X(CONFIGURE, configure, 1, "Sets up an endpoint that is invalid.") \
    X(INVALIDATE, invalidate, 2, \
      "Invalidates an endpoint and reports its credits. Unless forced, it " \
      "refuses while replies are due.") \
    X(DOWNGRADE, downgrade, 3, "Takes the DTU's privilege away for good.") \
    X(RESET, reset, 4, \
      "Stops the CU, forgets all endpoints, messages and timers, and sets " \
      "the VPE id.") \
    X(START, start, 5, "Resets the CU and starts it at an address.") \
    X(STOP, stop, 6, "Stops the CU, aborts its commands and ends its grants.") \
    X(INTERRUPT, interrupt, 7, "Raises the external interrupt.") \
    X(FLUSH, flush, 8, \
      "Empties the TLBs of the DTU and of a paged core, so that withdrawn " \
      "grants take effect.")
/* clang-format on */

#define DTU_EXTERNAL_ENUMERATOR(NAME, name, number, text) \
    EXTERNAL_##NAME = (number),
typedef enum ExternalOpcode {
    DTU_EXTERNALS(DTU_EXTERNAL_ENUMERATOR)
} ExternalOpcode;

typedef enum EndpointType {
    ENDPOINT_INVALID,
    ENDPOINT_SEND,
    ENDPOINT_RECEIVE,
    ENDPOINT_MEMORY,
} EndpointType;

typedef struct SendConfig {
    uint64_t label;
    uint32_t endpoint; /* the receiver's */
    uint32_t max_size; /* of a payload */
    uint32_t credits;
    uint32_t max_credits; /* or DTU_UNLIMITED_CREDITS */
} SendConfig;

typedef struct ReceiveConfig {
    uint64_t buffer;
    uint32_t slots;
    uint32_t slot_size;    /* includes the MessageHeader */
    uint32_t first_header; /* slot 0's place in the header table */
    uint32_t frame; /* on a paged core, where in DRAM the buffer starts */
} ReceiveConfig;

typedef struct MemoryConfig {
    uint64_t base;
    uint64_t size;
    uint32_t rights;
    uint32_t reserved;
} MemoryConfig;

typedef struct EndpointConfig {
    uint16_t type;
    uint16_t element; /* where a send or memory endpoint leads */
    uint32_t vpe;     /* and who has to be there */
    union {
        SendConfig send;
        ReceiveConfig receive;
        MemoryConfig memory;
    };
} EndpointConfig;
_Static_assert(sizeof(EndpointConfig) == 32, "EndpointConfig has no padding");

/* An x86 core starts in ring 0 of long mode, with the arguments in RDI, RSI. */
typedef struct CuStart {
    uint64_t entry;
    uint64_t arguments[2];

    /* For a paged core, two frames of DRAM: see abi/grants.h for the second. */
    uint32_t page_table;
    uint32_t grants;
} CuStart;

typedef struct DtuExternal {
    uint16_t opcode;
    uint16_t element;
    uint32_t endpoint;
    union {
        EndpointConfig config; /* CONFIGURE */
        uint32_t force;        /* INVALIDATE; the credits come back in value */
        uint32_t vpe;          /* RESET */
        CuStart start;         /* START */
    };
} DtuExternal;
_Static_assert(sizeof(DtuExternal) == 40, "DtuExternal has no padding");

#endif
