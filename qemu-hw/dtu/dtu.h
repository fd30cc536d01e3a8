/*
 * The data transfer unit (thesis 3.4), in plain C
 *
 * This folder knows nothing of QEMU. A DTU reaches its memory, the
 * interconnect, its CU and the clock through DtuOps, so the same code runs in
 * the machine and in the unit tests. Nothing here takes a lock: all calls into
 * the DTUs of one machine are made one at a time.
 *
 * The CU is hostile. Its registers are read once, when a command starts.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DTU_DTU_H
#define DTU_DTU_H

#include "state.h"

typedef struct Dtu Dtu;

typedef enum DtuPacketType {
    DTU_PACKET_MESSAGE,
    DTU_PACKET_REPLY,
    DTU_PACKET_READ,
    DTU_PACKET_WRITE,
    DTU_PACKET_CLEAR,
    DTU_PACKET_EXTERNAL,
    DTU_PACKET_RESUME,    /* try again what was answered with ERR_BUSY */
    DTU_PACKET_ATTENTION, /* the sender has events, or by `value` no longer */

    /* To the semaphore unit */
    DTU_PACKET_UP,       /* `value` becomes the VPE that it has woken, if any */
    DTU_PACKET_DOWN,     /* `value` becomes whether the sender is in line */
    DTU_PACKET_WITHDRAW, /* the sender waits no longer */
    DTU_PACKET_MOVED,    /* it waits on, and was the element `value` so far */

    DTU_PACKET_GRANT, /* from there: the DOWN has got its unit */
} DtuPacketType;

/*
 * One request across the interconnect. A paged core may serve only the
 * start of a memory access, and shortens its size then, or answer ERR_BUSY.
 */
typedef struct DtuPacket {
    DtuPacketType type;
    unsigned element;
    uint32_t vpe; /* that has to be at the element */
    bool privileged;
    bool no_fault;
    bool relayed;
    bool no_wait;
    uint8_t set; /* for a semaphore, whose command it is about */

    const void *data; /* for a READ, set by the receiver */
    uint64_t size;
    /* READ, WRITE, CLEAR; a RESUME's miss that failed; a semaphore's slot */
    uint64_t address;

    unsigned endpoint; /* MESSAGE, REPLY */
    uint64_t label;
    DtuReturnPath sender; /* for a REPLY, that of the message it answers */

    /* The result of an EXTERNAL. For observers, the MessageId of a REPLY. */
    uint64_t value;
    DtuReport *report;      /* the result of a POLL or a SELECT */
    PerfCounters *counters; /* and of a COUNT */
} DtuPacket;

typedef struct DtuOps {
    /*
     * The scratchpad, or the DRAM for a paged core or a context. Addresses
     * count from the DTU's `base`, and it has checked the range.
     */
    const void *(*view)(Dtu *dtu, uint64_t address);
    void (*store)(Dtu *dtu, uint64_t address, const void *data, uint64_t size);
    void (*clear)(Dtu *dtu, uint64_t address, uint64_t size);
    /* Copies a scratchpad's used pages onto zeros, and leaves zeros behind. */
    void (*move)(Dtu *to, Dtu *from);

    /* The context or bank that is this element; NULL if it is neither */
    Dtu *(*context)(Dtu *dtu, unsigned element);

    /* The interconnect: calls dtu_receive() at the packet's element. */
    Status (*transmit)(Dtu *dtu, DtuPacket *packet);
    /* How long a packet takes to or from an element. Zero is the fast path. */
    uint64_t (*latency)(Dtu *dtu, unsigned peer);
    /* How many of the remaining bytes go into the next packet */
    uint64_t (*packet_size)(Dtu *dtu, uint64_t remaining);

    /* Signals to the CU. None may call back into a DTU. */
    void (*start)(Dtu *dtu, const CuStart *start);
    void (*stop)(Dtu *dtu);
    /* With banks: puts a stopped core into DtuState.cu, or goes on from it. */
    void (*keep)(Dtu *dtu);
    void (*resume)(Dtu *dtu);
    void (*stall)(Dtu *dtu, bool stalled);
    void (*interrupt)(Dtu *dtu, bool raised);
    void (*flush)(Dtu *dtu);
    /* Clears what a stopped CU has left in the PE, but for its scratchpad. */
    void (*wipe)(Dtu *dtu);
    /* How long the CU has run since the last call; DTU_NEVER if it sleeps */
    uint64_t (*time_run)(Dtu *dtu);

    /* Performance counters. The CU is told before it executes anything more. */
    bool (*has_counters)(Dtu *dtu);
    void (*count_instructions)(Dtu *dtu, bool is_on);
    /* Fills in those that it has counted since the last call. */
    void (*take_instructions)(Dtu *dtu, PerfCounters *executed);

    /* The clock. An alarm calls dtu_alarm(), and replaces the one before. */
    uint64_t (*now)(Dtu *dtu);
    uint64_t (*epoch)(Dtu *dtu);
    void (*set_alarm)(Dtu *dtu, uint64_t when);

    /* For tracing: a command has ended. */
    void (*completed)(Dtu *dtu, DtuSet set, DtuOpcode opcode, Status status);
} DtuOps;

/*
 * The owner fills in everything but the state, and calls dtu_power_on(). Of a
 * context it fills in only the ops, the registers, `context` and `dram_size`;
 * the rest is that of the PE that its VPE was on last.
 */
struct Dtu {
    const DtuOps *ops;
    void *owner;
    unsigned element;
    unsigned endpoints;
    unsigned headers;
    uint64_t memory_size;
    DtuRegisters *registers[DTU_SETS];
    bool is_paged;
    bool has_mmu;     /* it walks the page tables, and calls the pager */
    unsigned cu_type; /* only a CU of the same type can go on from a state */
    unsigned cu_size; /* how much of DtuState.cu it uses */
    unsigned banks;   /* of a core; zero for a context, and for a bank itself */
    uint64_t base;
    unsigned context; /* its element; zero for a PE's DTU */
    uint64_t dram_size;
    DtuState state;

    /* For a message whose pages lie apart, within one step */
    uint8_t gathered[DTU_MAX_SLOT_SIZE];
};

/* Leaves it without endpoints and without a VPE. A PE's DTU is privileged. */
void dtu_power_on(Dtu *dtu);

/* Returns false if the set is busy with another command, and ignores it. */
bool dtu_ring(Dtu *dtu, DtuSet set, uint64_t word);

/*
 * The element whose CU has to stand still while this is rung, since it would be
 * started, stopped, flushed or moved. DTU_NO_ELEMENT for most commands.
 */
unsigned dtu_element_to_halt(Dtu *dtu, DtuSet set, uint64_t word);

Status dtu_receive(Dtu *dtu, DtuPacket *packet);
void dtu_alarm(Dtu *dtu);

static inline bool dtu_cu_may_run(const Dtu *dtu)
{
    return dtu->state.started && !dtu->state.stalled &&
           dtu->state.supervision.switch_phase != SWITCH_VACATED;
}

/* The CU will do nothing more until it is reset. */
void dtu_cu_halted(Dtu *dtu, bool has_crashed);

/* Brings the state's counters up to date with a CU that stands still. */
void dtu_collect_instructions(Dtu *dtu);

/* What a paged core may do with a frame of DRAM, until the next flush */
unsigned dtu_granted_rights(Dtu *dtu, uint64_t frame);

/*
 * For a CU whose accesses pass the DTU. Both return how many bytes they have
 * moved before a fault, and tell nobody of that. The rest of a load is zeros.
 */
uint64_t dtu_load(Dtu *dtu, uint64_t address, void *data, uint64_t size);
uint64_t dtu_store(Dtu *dtu, uint64_t address, const void *data, uint64_t size);

/*
 * Finds where a store would begin, as an address for DtuOps.store. Returns how
 * many of its bytes go there in a row, or zero for a fault. The place is good
 * until the next flush, even if the TLB forgets it.
 */
uint64_t dtu_place_store(Dtu *dtu, uint64_t address, uint64_t size,
                         uint64_t *place);

#endif
