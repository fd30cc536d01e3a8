/*
 * External commands: how a privileged DTU controls the others (thesis 3.4.3)
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_EXTERNAL_H
#define ABI_EXTERNAL_H

#include "abi/semaphore.h"

/* A DTU holds the id of its VPE. It has none after a reset, like a memory's. */
#define VPE_ID_NONE 0

/*
 * A context holds the whole state of a DTU whose VPE is suspended. Its format
 * is the machine's own, and no software can read or write it. Each is an
 * element of the interconnect that takes commands and packets as the DTU would,
 * but has no CU and does nothing by itself.
 */
#define DTU_FIRST_CONTEXT 256
#define DTU_CONTEXTS 1024

/*
 * A register bank of a core holds a VPE's DTU state and its core's registers.
 * While it is not selected, it is such an element too.
 */
#define DTU_FIRST_BANK (DTU_FIRST_CONTEXT + DTU_CONTEXTS)
#define DTU_MIN_BANKS 2
#define DTU_MAX_BANKS 8

#define DTU_ELEMENTS (DTU_FIRST_BANK + DTU_FIRST_CONTEXT * DTU_MAX_BANKS)
#define DTU_NO_ELEMENT 0xffff

/* It has no DTU, and comes after all elements that have one. */
#define SEMAPHORE_UNIT_ELEMENT DTU_ELEMENTS

static inline unsigned dtu_bank_element(unsigned pe, unsigned number)
{
    return DTU_FIRST_BANK + pe * DTU_MAX_BANKS + number;
}

static inline unsigned dtu_pe_of_bank(unsigned element)
{
    return (element - DTU_FIRST_BANK) / DTU_MAX_BANKS;
}

static inline unsigned dtu_number_of_bank(unsigned element)
{
    return (element - DTU_FIRST_BANK) % DTU_MAX_BANKS;
}

/* How long a CU is given to vacate, and the unit in which that is counted */
#define DTU_QUANTUM_NS 1000000ULL
#define DTU_PATIENCE_QUANTA 100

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
      "grants take effect.") \
    X(SUPERVISE, supervise, 9, \
      "From now on the DTU parks what a wrong VPE refuses, and reports its " \
      "events to the sender. Sets the time slice and the idle delay.") \
    X(POLL, poll, 10, "Returns a DtuReport, and takes the events chosen.") \
    X(RELAY, relay, 11, \
      "Carries on with a parked command at another element, or fails it.") \
    X(EVICT, evict, 12, "Interrupts the CU with a switch_request.") \
    X(PREPARE, prepare, 13, \
      "Makes a context like this DTU after a RESET, for a new VPE.") \
    X(SAVE, save, 14, \
      "Moves the state of a vacated DTU to a context, and the used pages of " \
      "its scratchpad to the DRAM. It is left as after a RESET.") \
    X(RESTORE, restore, 15, \
      "Moves them back into a DTU that is alike and has no VPE. If the CU " \
      "was started, resets it and starts it at the same address.") \
    X(SELECT, select, 16, \
      "On a core with banks, in place of EVICT, SAVE and RESTORE: leaves its " \
      "VPE in its bank, goes on with that of another, and sets the limits. " \
      "Returns the DtuReport of the VPE that has left.") \
    X(SPILL, spill, 17, \
      "Moves the VPE in a bank that is not running to a context, and clears " \
      "the bank.") \
    X(FILL, fill, 18, \
      "Moves a VPE from a context that is alike into an empty bank.") \
    X(SET_SEMAPHORE, set_semaphore, 20, \
      "At the semaphore unit: sets the value and the maximum of a slot at " \
      "which nobody waits. A maximum of zero empties it.") \
    X(GET_SEMAPHORE, get_semaphore, 21, \
      "At the semaphore unit: returns a slot's value, and in the upper half " \
      "the number of its waiters.") \
    X(COUNT, count, 23, \
      "Returns the VPE's total counters. With `watch`, they count " \
      "instructions from now on.")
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
    ENDPOINT_SEMAPHORE,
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

/* It leads to the semaphore unit, whatever its element says. */
typedef struct SemaphoreConfig {
    uint32_t slot;
    uint32_t rights;
    uint64_t reserved[2];
} SemaphoreConfig;

typedef struct EndpointConfig {
    uint16_t type;
    uint16_t element; /* where a send or memory endpoint leads */
    uint32_t vpe;     /* and who has to be there */
    union {
        SendConfig send;
        ReceiveConfig receive;
        MemoryConfig memory;
        SemaphoreConfig semaphore;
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

/* X(NAME, bit, when the DTU reports it) */
/* clang-format off */
#define DTU_EVENTS(X) \
    X(PARKED, 0, "A command has found its target away.") \
    X(IDLE, 1, "The CU has waited for the idle delay, and still does.") \
    X(SLICE_OVER, 2, "The CU has had its time slice.") \
    X(VACATED, 3, "After EVICT: the CU has stopped, and can be saved.") \
    X(STUCK, 4, "After EVICT: the CU has not stopped in time.") \
    X(WOKEN, 5, "A context's CU has ceased to wait.") \
    X(TRANSLATED, 6, "The VMA has answered a miss that a RELAY ran into.") \
    X(HALTED, 7, "The CU has halted, and no interrupt can wake it.") \
    X(CRASHED, 8, \
      "The CU has shut down: an x86 core after a triple fault, or a stack " \
      "core after a fault of its supervisor.")
/* clang-format on */

#define DTU_EVENT_ENUMERATOR(NAME, bit, text) DTU_EVENT_##NAME = 1U << (bit),
typedef enum DtuEvent {
    DTU_EVENTS(DTU_EVENT_ENUMERATOR)
} DtuEvent;

/* Only STOP helps after these, and takes them back. */
#define DTU_EVENTS_HOPELESS \
    (DTU_EVENT_STUCK | DTU_EVENT_HALTED | DTU_EVENT_CRASHED)

typedef struct DtuReport {
    uint32_t events;
    uint32_t is_blocked; /* the CU can do nothing before a packet or `alarm` */
    uint32_t parked_for[DTU_SETS]; /* the VPE that is away, or VPE_ID_NONE */
    uint64_t alarm;                /* a time since boot, or UINT64_MAX */
    uint64_t slice;                /* what is left of it */
    uint64_t refused; /* with TRANSLATED: a miss that has failed, or zero */
} DtuReport;

/* Zero turns either off. */
typedef struct DtuLimits {
    uint64_t slice;
    uint64_t idle_delay;
} DtuLimits;

/* Its value is 1 if the command stays parked, until the target TRANSLATED. */
typedef struct DtuRelay {
    uint32_t vpe; /* it does nothing to a command that is parked for another */
    uint16_t set;
    uint16_t element; /* DTU_NO_ELEMENT fails it with ERR_WRONG_VPE */
    uint64_t refused; /* the target's, which fails it if it waits for that */
} DtuRelay;

typedef struct DtuSwap {
    uint32_t context; /* its element */
    uint32_t vpe;     /* PREPARE */
    uint64_t address; /* of zeros in DRAM, for the scratchpad; not RESTORE */
} DtuSwap;

typedef struct DtuBanking {
    uint32_t bank;    /* its number within the core */
    uint32_t context; /* SPILL, FILL */
    uint64_t address; /* SELECT: as in a DtuSwap, for the VPE that leaves */
    DtuLimits limits; /* SELECT: for the one that comes */
} DtuBanking;

typedef struct SemaphoreSetting {
    uint32_t slot;
    uint32_t value;
    uint32_t maximum;
} SemaphoreSetting;

typedef struct DtuExternal {
    uint16_t opcode;
    uint16_t element;
    uint32_t endpoint;
    union {
        EndpointConfig config; /* CONFIGURE */
        uint32_t force;        /* INVALIDATE; the credits come back in value */
        uint32_t vpe;          /* RESET */
        uint32_t watch;        /* COUNT */
        CuStart start;         /* START */
        DtuLimits limits;      /* SUPERVISE */
        uint32_t take;         /* POLL, which then writes `report` */
        DtuReport report;
        DtuRelay relay;     /* RELAY */
        DtuSwap swap;       /* PREPARE, SAVE, RESTORE */
        DtuBanking banking; /* SPILL, FILL; SELECT, which writes `report` */

        SemaphoreSetting semaphore; /* SET_SEMAPHORE, GET_SEMAPHORE */
    };
} DtuExternal;
_Static_assert(sizeof(DtuExternal) == 48, "DtuExternal has no padding");

#endif
