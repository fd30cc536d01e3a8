/*
 * The kernel's objects, and the capabilities that name them
 *
 * An object belongs to the capability that was made with it, its root. All
 * other capabilities for it, and all objects that depend on it, lie below that
 * root in the derivation tree and are revoked before it. So nothing counts
 * references, and a pointer from a younger object to an older one is never
 * stale.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_OBJECTS_H
#define KERNEL_OBJECTS_H

#include "abi/syscall.h"
#include "dtu.h"
#include "util/heap.h"
#include "util/list.h"

typedef struct Binding Binding;
typedef struct Cap Cap;
typedef struct Pe Pe;
typedef struct PeGroup PeGroup;
typedef struct Service Service;
typedef struct Vpe Vpe;

typedef struct Quota {
    struct Quota *parent;
    Resources limit;
    Resources used;
    bool is_shared; /* its parent is charged with `used`, and not `limit` */

    /* For PayerInfo */
    uint8_t depth;            /* how many shared quotas it is, or lies in */
    uint16_t semaphore_slots; /* of the unit, if it is a first level */
    uint32_t payer;           /* the last level, as an index in the pool */
    uint64_t id;
} Quota;

typedef struct ReceiveGate {
    Binding *binding;
    List senders;  /* its SendGates that are active */
    List watchers; /* Caps of its send gates */
    uint32_t slots;
    uint32_t slot_size;
} ReceiveGate;

typedef struct SendGate {
    ReceiveGate *receiver;
    Binding *binding;
    Link in_receiver;
    uint64_t label;
    uint16_t credits; /* while it is not active */
    uint16_t max_credits;
} SendGate;

typedef struct Semaphore {
    List waiters;   /* Calls */
    Quota *payer;   /* whose share of the unit it counts in */
    uint32_t id;    /* for the debugger */
    uint32_t value; /* until it is in the unit */
    uint32_t maximum;
    uint16_t waiter_count;
    uint16_t slot;
    bool is_in_unit;
} Semaphore;

/* A memory gate is all in its capability. */
typedef struct MemoryRange {
    Address owner;
    uint64_t base;
    uint64_t size;
} MemoryRange;

/* Contiguous pages of DRAM */
typedef struct Frames {
    uint32_t first;
    uint32_t count;
} Frames;

typedef struct Mapping {
    uint64_t address;
    Frames frames;
} Mapping;

/* A page table, or a leaf of the table of grants */
typedef struct Table {
    struct Table *next_in_bucket;
    Vpe *vpe;
    Link in_space;
    List mappings;  /* the Caps for its pages, in rising order */
    uint32_t index; /* among all of its level */
    uint32_t frame;
    unsigned level;
} Table;

/* Of a paged VPE */
typedef struct Space {
    List tables;
    Frames pinned;
    uint32_t root;
    uint32_t grants;
} Space;

/* Something to ask a server: a part of a Call, or of a Session for its CLOSE */
typedef struct Errand {
    Link in_service;
    ServiceOperation operation;
} Errand;

struct Service {
    Cap *server;
    uint64_t label;
    List errands;
    List unheard;  /* CLOSEs for which the server had no slot */
    Errand *asked; /* the first; NULL if nobody is left to hear the answer */
    uint32_t deputies; /* copies that could serve it */
    uint8_t endpoint;
    uint8_t asked_operation;
    uint8_t asked_for; /* capabilities that the answer is to offer the client */
    bool awaits_answer;
    bool is_abandoned;
    bool expects_server; /* so it is never abandoned */
};

typedef struct Session {
    Cap *root;
    uint64_t ident;
    Errand close;
    uint32_t copies;
    bool is_closed;
} Session;

struct Cap {
    Cap *next_in_bucket;
    Vpe *holder;
    Link in_table; /* its holder's; for a mapping, its page table's */
    Link in_parent;
    List children;

    uint16_t selector;
    uint8_t type;
    uint8_t rights;
    bool is_root;
    bool is_dying;
    uint8_t watch_endpoint;
    Cap *below; /* on the revocation's stack, while it is dying */

    /* A gate has Bindings. A VPE or a send gate can be watched. */
    List bindings;
    Link watch;
    uint64_t watch_label;

    union {
        struct {
            Vpe *vpe;
            unsigned endpoint; /* for CAP_ENDPOINT */
        };
        MemoryRange memory;
        Mapping mapping;
        ReceiveGate *receive_gate;
        SendGate *send_gate;
        Service *service;
        Session *session;
        Quota *quota;
        Semaphore *semaphore;
    };
};
_Static_assert(SELECTOR_LIMIT - 1 <= UINT16_MAX, "a Cap holds its selector");

/* What the kernel knows of one endpoint of a VPE's DTU */
struct Binding {
    Cap *gate; /* NULL if the endpoint is invalid */
    Cap *via;  /* for the VPE or the endpoint */
    Link in_gate;
    Vpe *vpe;
    uint16_t endpoint;
    uint16_t first_header;
    Frames buffer; /* of a receive endpoint on a paged core */
};

/* Selectors of one VPE that wait to be revoked, or the whole VPE */
typedef struct Revocation {
    Link in_queue;
    Vpe *vpe;
    Selector next;
    Selector end;
    bool children_only;
} Revocation;

/* A down that waits in the kernel */
typedef struct Down {
    Link in_line;
    Cap *cap; /* NULL if there is none */
    uint64_t label;
} Down;

/* One of a VPE's channels to the kernel, with the call that is open on it */
typedef struct Call {
    Vpe *caller;
    MessageId message; /* zero if there is none */
    uint16_t reply_size;
    uint16_t data_size;
    const uint8_t *data; /* what follows the arguments */
    uint64_t words[SYSCALL_SLOT_SIZE / sizeof(uint64_t)];
    SyscallReply reply;

    /* What it waits for */
    Revocation revocation;
    Errand errand;
    Service *service;

    Down down; /* which outlasts the call that began it */
} Call;

/* VPEs that wait for a PE */
typedef struct ReadyQueue {
    uint32_t priorities; /* one bit for each list that is not empty */
    List vpes[PRIORITIES];
} ReadyQueue;

/*
 *            +-----------------------+
 *            v                       |
 *   BLOCKED -> READY <-> NEXT -> ON_PE
 *      ^                             |
 *      +-----------------------------+
 */
typedef enum TurnState {
    TURN_BLOCKED, /* suspended, and has nothing to do; or it has ended */
    TURN_READY,   /* in a ReadyQueue */
    TURN_NEXT,    /* a PE is being vacated for it */
    TURN_ON_PE,
} TurnState;

/* What the scheduler knows of a VPE */
typedef struct Turn {
    TurnState state;
    uint8_t priority; /* its own, or a higher one that it has inherited */
    uint8_t own_priority;
    uint8_t passed_over; /* for gangs, since it last had a whole slice */
    bool is_server;
    bool has_yielded;
    Pe *home;       /* NULL unless it is pinned */
    Vpe *gang_next; /* in a ring; NULL if it is in no gang */
    Pe *partner;    /* that of the VPE whose command has made it ready */

    ReadyQueue *queue;
    Link in_queue;
    int64_t ticket; /* of two with the same priority, the lower goes first */
    uint64_t slice; /* what is left of it */

    HeapEntry timer; /* in the heap while it is blocked until that time */
} Turn;

/* A parked memory access that waits for its target's VMA */
typedef struct Access {
    Link in_target;
    Vpe *accessor;
} Access;

struct Vpe {
    Quota *quota;
    VpeInfo info; /* its id is zero once the object is gone */
    Vpe *next_in_bucket;
    PeGroup *group;
    unsigned element; /* its PE; while it is suspended, a bank or its context */
    unsigned swap_place;
    Turn turn;
    ScheduleInfo counts;        /* only the counters are kept here */
    PerfCounters last_counters; /* its DTU's, once it is dead */
    bool has_last_counters;
    Access accesses[DTU_SETS];
    List accessors;
    List table;
    List watchers;
    Space space;
    Revocation teardown;
    Call calls[DTU_SETS];
    uint64_t bound; /* a bit for each of these that has a gate */
    Binding bindings[DTU_MAX_ENDPOINTS];
};

/* A register bank. The selected one's VPE is noted in the Pe, and not here. */
typedef struct Bank {
    Vpe *vpe;
    uint64_t left_at; /* in selections of its PE; zero if it is empty */
} Bank;

struct Pe {
    PeGroup *group;
    Vpe *vpe; /* that is on it */
    Vpe *next;
    unsigned number;
    bool is_vacating;
    bool is_limited;  /* its DTU reports idleness, and the end of the slice */
    bool is_summoned; /* by the gang of `next` */
    ReadyQueue pinned;
    unsigned pinned_count;

    /* With register banks */
    unsigned major; /* the bank that is selected */
    Link in_due;    /* while it is vacating */
    uint64_t selections;
    uint64_t spills;
    Bank banks[DTU_MAX_BANKS];
};

/* PEs that are alike. A VPE stays within its group. */
struct PeGroup {
    PeDescription description;
    Pe *pes;
    unsigned pe_count;
    unsigned banks; /* of each */
    unsigned vpe_count;
    unsigned capacity;     /* for VPEs */
    uint64_t swap_address; /* of a place for each, if scratchpads are shared */
    uint64_t places_taken[DTU_CONTEXTS / 64];
    ReadyQueue ready; /* those that are not pinned */
};

/* Where its endpoints are, and where messages for it go */
static inline Address vpe_address(const Vpe *vpe)
{
    return (Address){ vpe->element, vpe->info.id };
}

static inline bool vpe_is_suspended(const Vpe *vpe)
{
    return vpe->element >= DTU_FIRST_CONTEXT;
}

static inline bool vpe_may_run_on(const Vpe *vpe, const Pe *pe)
{
    return vpe->turn.home ? vpe->turn.home == pe : vpe->group == pe->group;
}

static inline bool vpe_has_core(const Vpe *vpe)
{
    return PE_KINDS_X86 & 1U << vpe->info.kind;
}

static inline bool vpe_makes_calls(const Vpe *vpe)
{
    return vpe->info.kind != PE_HOST_PORT;
}

static inline bool vpe_is_alive(const Vpe *vpe)
{
    return vpe->info.state == VPE_CREATED || vpe->info.state == VPE_RUNNING;
}

#endif
