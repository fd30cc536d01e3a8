/*
 * All that a DTU remembers between two steps
 *
 * It is one block without pointers, so that it can be saved and moved.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DTU_STATE_H
#define DTU_STATE_H

#include <stdbool.h>

#include "abi/boot.h"
#include "abi/external.h"
#include "abi/helper.h"

/* Changes with any struct of this file. */
#define DTU_STATE_VERSION 7

#define DTU_NEVER UINT64_MAX
#define DTU_NO_SLOT UINT16_MAX
#define DTU_MAX_CU_STATE (65 * 1024)

typedef struct DtuEndpoint {
    EndpointConfig config;

    /* Tells a reply whether this is still the channel that it belongs to */
    uint64_t generation;

    /* A send endpoint */
    uint32_t replies_due;
    uint8_t waiting_sets; /* that those may be for, one bit each */

    /* A receive endpoint: a stack of free slots and a queue of unread ones */
    uint16_t first_free;
    uint16_t first_unread;
    uint16_t last_unread; /* stays the last to arrive when it is fetched */
} DtuEndpoint;

/* Where the reply to a message goes, and where its credit */
typedef struct DtuReturnPath {
    uint64_t label;
    uint64_t generation;
    uint32_t vpe;
    uint16_t element;
    uint8_t send_endpoint;
    uint8_t reply_endpoint;
} DtuReturnPath;

typedef enum DtuHeaderState {
    SLOT_FREE,
    SLOT_UNREAD,
    SLOT_HELD,
    SLOT_REPLYING,
} DtuHeaderState;

/* An entry of the header table, out of the CU's reach (thesis 3.4.5) */
typedef struct DtuHeader {
    DtuReturnPath sender;
    uint16_t next;
    uint8_t state;
} DtuHeader;

/*
 *   IDLE -> TRANSFERRING -> FINISHING -> IDLE
 *     |                        |
 *     +------> SLEEPING <------+ (fused commands, and a DOWN)
 *
 * Without latency, a command passes the first two inside the doorbell's write.
 */
typedef enum DtuPhase {
    PHASE_IDLE,
    PHASE_TRANSFERRING, /* its next packet leaves when `due` */
    PHASE_FINISHING,    /* the last has arrived; the DTU learns so when `due` */
    PHASE_SLEEPING,
} DtuPhase;

typedef struct DtuCommand {
    uint8_t phase;
    uint8_t opcode;
    uint8_t endpoint;
    uint8_t reply_endpoint;
    bool aborting; /* a soft abort waits for the message */
    bool woken;    /* and no sleep has ended for that yet */
    uint16_t peer; /* the element that its packets go to first */
    MessageId message;
    uint64_t address;
    uint64_t size; /* what remains */
    uint64_t offset;
    uint64_t reply_label;
    uint64_t wait_mask;
    uint64_t due;
    uint64_t deadline;

    /* The translation that it waits for, at which element; zero if none */
    bool no_fault;
    bool miss_failed;
    uint16_t missed_at;
    uint64_t missed;

    /* The VPE that was away when its next packet came; zero if none */
    uint32_t parked_for;
    uint16_t route; /* unless zero, where its packets go instead */

    /* A DOWN */
    bool no_wait;
    bool is_in_line; /* at the semaphore unit */

    /* Endpoints that were revoked under this set, and not yet reported */
    uint64_t lost;
} DtuCommand;

/* Two ways, since a copy within one address space needs two pages at once */
#define DTU_TLB_SETS 512
#define DTU_TLB_SETS_PER_PART (DTU_TLB_SETS / 64)

typedef struct DtuTlbEntry {
    uint64_t page;
    uint32_t frame;
    uint32_t rights;
} DtuTlbEntry;

typedef enum DtuSlotPhase {
    MISS_FREE,
    MISS_QUEUED,
    MISS_POSTED,
    MISS_ACCEPTED,
} DtuSlotPhase;

/* A transfer slot. Only a transfer that has to wait takes one. */
typedef struct DtuSlot {
    uint64_t request;
    uint8_t phase;
    bool is_stale; /* the VMA may have read an entry that is gone by now */
} DtuSlot;

/* Of a paged PE's DTU. Without grants, it translates nothing. */
typedef struct DtuMmu {
    uint32_t grants;
    uint64_t waiters[(BOOT_MAX_PES + 1) / 64]; /* elements, one bit each */
    bool relay_waits;                          /* and so does the supervisor */
    uint64_t refused; /* a miss that has failed meanwhile */
    PageFault fault;  /* what the page-fault unit sends */
    DtuSlot slots[DTU_TRANSFER_SLOTS];
    uint64_t tlb_parts; /* one bit for each that may be other than zeros */

    /* In a set, the entry that was used last comes first. */
    DtuTlbEntry tlb[DTU_TLB_SETS][2];
} DtuMmu;

/*
 *   NONE -> REQUESTED -> VACATED -> NONE
 *      EVICT       VACATE      SAVE
 */
typedef enum DtuSwitchPhase {
    SWITCH_NONE,
    SWITCH_REQUESTED,
    SWITCH_VACATED,
} DtuSwitchPhase;

/* Of a DTU that reports to another */
typedef struct DtuSupervision {
    bool is_on;
    uint8_t switch_phase;
    bool was_blocked; /* when last looked at */
    uint16_t supervisor;
    uint32_t events;
    uint64_t idle_delay;
    uint64_t idle_at;

    /* What is left of the CU's time; zero if it is not being counted */
    uint64_t slice;
    uint64_t patience;
    uint64_t metered_at;
} DtuSupervision;

/* Of a DTU that others report to */
typedef struct DtuAttention {
    uint64_t words_in_use; /* one bit for each word of `elements` but zeros */
    uint32_t last;         /* the element that was last named */
    bool has_turn;         /* before the next message */
    uint64_t alert;
    uint64_t elements[DTU_ELEMENTS / 64];
} DtuAttention;

/* Performance counters */
typedef struct DtuCounting {
    PerfCounters own;
    PerfCounters total;
    bool is_running; /* `own` counts */
    bool is_watched; /* `total` counts instructions too */
} DtuCounting;

typedef struct DtuState {
    uint32_t vpe;
    bool privileged;
    bool started;
    bool stalled;
    bool waiting;         /* stalled, or would be but for a switch_request */
    uint8_t stalled_on;   /* the set whose command the core waits for */
    uint8_t last_fetched; /* the endpoint, to take turns among several */
    uint8_t bank;         /* the major one, of a core that has banks */
    bool cu_is_kept;      /* `cu` has the registers of a core that has run */
    uint32_t causes;
    uint64_t timer;
    uint64_t alarm;
    uint64_t generation;

    /* Sets of endpoints */
    uint64_t receiving;
    uint64_t unread;
    uint64_t interrupting;

    CuStart start;
    DtuCounting counting;
    DtuSupervision supervision;
    DtuAttention attention;
    DtuCommand commands[DTU_SETS];
    DtuEndpoint endpoints[DTU_MAX_ENDPOINTS];
    DtuMmu mmu;

    /* An entry has meaning only while a receive endpoint covers it. */
    DtuHeader headers[DTU_MAX_HEADERS];

    /* The registers of an accelerator, a stack core or a bank */
    _Alignas(16) uint8_t cu[DTU_MAX_CU_STATE];
} DtuState;

#endif
