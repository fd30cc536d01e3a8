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
#include "util/list.h"

typedef struct Binding Binding;
typedef struct Cap Cap;
typedef struct Pe Pe;
typedef struct Service Service;
typedef struct Vpe Vpe;

typedef struct Quota {
    struct Quota *parent;
    Resources limit;
    Resources used;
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
    List mappings;  /* the Caps for its pages */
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
    Errand *asked; /* the first; NULL if nobody is left to hear the answer */
    uint32_t deputies; /* copies that could serve it */
    uint8_t endpoint;
    uint8_t asked_operation;
    uint8_t asked_for; /* capabilities that the answer is to offer the client */
    bool awaits_answer;
    bool is_abandoned;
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
} Call;

struct Vpe {
    Quota *quota;
    VpeInfo info; /* its id is zero once the object is gone */
    Pe *pe;       /* NULL once it is dead */
    List table;
    List watchers;
    Space space;
    Revocation teardown;
    Call calls[DTU_SETS];
    Binding bindings[DTU_MAX_ENDPOINTS];
};

struct Pe {
    PeDescription description;
    unsigned number;
    Vpe *vpe;
};

static inline Address vpe_address(const Vpe *vpe)
{
    return (Address){ vpe->info.pe, vpe->info.id };
}

static inline bool vpe_is_alive(const Vpe *vpe)
{
    return vpe->info.state == VPE_CREATED || vpe->info.state == VPE_RUNNING;
}

#endif
