/*
 * System calls: messages to the kernel's PE (thesis 3.5, 4.2)
 *
 * A call is its opcode followed by its arguments, 64 bits each, and for some
 * by data. The reply is a SyscallReply, cut off after the member of its union
 * that the call fills. A refused call has changed nothing.
 *
 * To add a call, add it to SYSCALLS, list its arguments, and write its handler
 * in the kernel. docs/syscalls.md is made from this file.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_SYSCALL_H
#define ABI_SYSCALL_H

#include "abi/boot.h"
#include "abi/semaphore.h"

/* Endpoints that the kernel sets up for a VPE. Each channel has one credit. */
enum {
    EP_SYSCALL,
    EP_REPLY,
    EP_HELPER_SYSCALL,
    EP_HELPER_REPLY,
    EP_FIRST_FREE,
};

#define SYSCALL_SLOT_SIZE 512
#define HELPER_REPLY_SLOTS 2

/* EP_REPLY has room for the replies of servers too, with a page of data. */
#define REPLY_SLOTS 16
#define REPLY_SLOT_SIZE 4352

/* Names a capability in the caller's own table. */
typedef uint32_t Selector;

#define SELECTOR_LIMIT 65536

/* What a new VPE holds. Init also has boot module n at SEL_FIRST_FREE + n. */
enum {
    SEL_VPE,
    SEL_MEMORY, /* its own address space */
    SEL_QUOTA,  /* the quota that it is charged to */
    SEL_FIRST_FREE = 8,
};

typedef enum CapType {
    CAP_VPE = 1,
    CAP_ENDPOINT,
    CAP_MEMORY,
    CAP_RECEIVE_GATE,
    CAP_SEND_GATE,
    CAP_SERVICE,
    CAP_SESSION,
    CAP_QUOTA,
    CAP_MAPPING, /* named by its address, and by no selector */
    CAP_SEMAPHORE,
} CapType;

/* Rights beside those to memory. A copy never has more than its source. */
#define RIGHT_SERVE 8U    /* a service: be its server */
#define RIGHT_OPEN 16U    /* a service: open sessions */
#define RIGHT_INSPECT 32U /* a quota: list the machine's PEs and VPEs */
#define RIGHTS_ALL 63U

/* For the group and the PE of CREATE_VPE */
#define PE_ANY UINT64_MAX

#define REVOKE_CHILDREN_ONLY 1U

#define EXCHANGE_MAX_CAPS 16
#define SERVICE_MAX_DATA 256
#define VPE_NAME_SIZE 32

/* The higher number runs first. Init has the highest. */
#define PRIORITIES 32
#define PRIORITY_HIGHEST (PRIORITIES - 1)

#define GANG_MAX_MEMBERS 16

/* Of shared quotas that lie within each other */
#define QUOTA_MAX_DEPTH 4

/* X(NAME, name, Name, number, most bytes of data, what it does) */
/* clang-format off */
#define SYSCALLS(X) \
    X(NOOP, noop, Noop, 0, 0, "Nothing.") \
    X(CREATE_RECEIVE_GATE, create_receive_gate, CreateReceiveGate, 1, 0, \
      "Makes a receive gate. A slot holds a header of 16 bytes too.") \
    X(CREATE_SEND_GATE, create_send_gate, CreateSendGate, 2, 0, \
      "Makes a send gate, as a child of the receive gate.") \
    X(CREATE_MEMORY, create_memory, CreateMemory, 3, 0, \
      "Allocates DRAM, all zeros, charged in whole pages.") \
    X(DERIVE_MEMORY, derive_memory, DeriveMemory, 4, 0, \
      "Makes a child for a part of the memory.") \
    X(DERIVE_QUOTA, derive_quota, DeriveQuota, 5, 0, \
      "Splits a quota. Revoking the new one ends its VPEs and returns it.") \
    X(DERIVE_ENDPOINT, derive_endpoint, DeriveEndpoint, 6, 0, \
      "Makes a capability for one endpoint of a VPE.") \
    X(ACTIVATE, activate, Activate, 7, 0, \
      "Sets up an endpoint for a gate, or for a semaphore that is in the " \
      "unit, in place of anything but a receive gate. " \
      "It stays so while both capabilities last. The target is a VPE, or an " \
      "endpoint, which needs no number and takes no receive gate. " \
      "For a receive gate, offset is the " \
      "buffer's address in a scratchpad; on a paged core the kernel provides " \
      "the buffer. For memory, offset, size and rights choose a part.") \
    X(DEACTIVATE, deactivate, Deactivate, 8, 0, \
      "Invalidates a send, memory or semaphore endpoint.") \
    X(DELEGATE, delegate, Delegate, 9, 0, \
      "Copies capabilities to a VPE, keeping only the rights given.") \
    X(OBTAIN, obtain, Obtain, 10, 0, \
      "Copies capabilities from a VPE, keeping only the rights given.") \
    X(REVOKE, revoke, Revoke, 11, 0, \
      "Deletes capabilities and all that derive from them. It passes over " \
      "empty selectors.") \
    X(CREATE_VPE, create_vpe, CreateVpe, 12, VPE_NAME_SIZE - 1, \
      "Makes a VPE on a PE of one of the kinds, a free one if there is any, " \
      "and gives capabilities for the VPE and its memory. It has the " \
      "caller's priority. Naming a PE pins it there. The data is its name. " \
      "Returns a VpeInfo.") \
    X(START_VPE, start_vpe, StartVpe, 13, 0, \
      "Starts the VPE's helper, which enters the program, or its " \
      "accelerator.") \
    X(KILL_VPE, kill_vpe, KillVpe, 14, 0, \
      "Ends a VPE. Its watchers learn when all it held is released.") \
    X(EXIT, exit, Exit, 15, 0, "Ends the caller. There is no reply.") \
    X(FAULT, fault, Fault, 16, 0, \
      "Ends the caller for an exception. There is no reply.") \
    X(WATCH, watch, Watch, 17, 0, \
      "Asks for one Notice, at a receive endpoint of the caller that keeps a " \
      "slot for it: when a VPE has ended, or a send gate can be activated, " \
      "or the capability is revoked first.") \
    X(CREATE_SERVICE, create_service, CreateService, 18, 0, \
      "Makes a service, with the rights to serve and to open.") \
    X(SERVE, serve, Serve, 19, 0, \
      "Becomes the service's server, while this capability lasts. " \
      "ServiceRequests come to the receive endpoint, one at a time.") \
    X(CREATE_SESSION, create_session, CreateSession, 20, 0, \
      "Makes a session of a service that the caller serves. The server gets " \
      "a CLOSE when the last copy of it is gone. Returns the PayerInfo of " \
      "the VPE that the service's current request is for.") \
    X(ANSWER, answer, Answer, 21, SERVICE_MAX_DATA, \
      "Answers the service's current request. With a status of zero, the " \
      "capabilities from first on go to the client, or the client's go " \
      "there. The data goes to the client.") \
    X(OPEN_SESSION, open_session, OpenSession, 22, SERVICE_MAX_DATA, \
      "Asks a service for a session, as capabilities for a VPE. Waits for " \
      "the service's first server. Returns the answer's data.") \
    X(SESSION_OBTAIN, session_obtain, SessionObtain, 23, SERVICE_MAX_DATA, \
      "Asks a session's server for capabilities for a VPE. They derive from " \
      "the server's. Returns the answer's data.") \
    X(SESSION_DELEGATE, session_delegate, SessionDelegate, 24, \
      SERVICE_MAX_DATA, \
      "Offers a VPE's capabilities to a session's server. Returns the " \
      "answer's data.") \
    X(INSPECT_CAP, inspect_cap, InspectCap, 25, 0, "Returns a CapInfo.") \
    X(INSPECT_VPE, inspect_vpe, InspectVpe, 26, 0, "Returns a VpeInfo.") \
    X(INSPECT_QUOTA, inspect_quota, InspectQuota, 27, 0, \
      "Returns a QuotaInfo.") \
    X(LIST_PES, list_pes, ListPes, 28, 0, "Returns the PeInfo of one PE.") \
    X(LIST_VPES, list_vpes, ListVpes, 29, 0, \
      "Returns the VpeInfo with the lowest id above the one given.") \
    X(INSPECT_MACHINE, inspect_machine, InspectMachine, 30, 0, \
      "Returns a MachineInfo: all there is, and what really exists, but for " \
      "the caller's own mappings and page tables.") \
    X(MAP, map, Map, 31, 0, \
      "Maps whole pages of DRAM into a paged VPE, in place of what was " \
      "there, within one aligned 2 MiB. The mapping is a child of the " \
      "memory capability, and needs the right to read.") \
    X(UNMAP, unmap, Unmap, 32, 0, \
      "Removes what is mapped in a range, within one aligned 2 MiB.") \
    X(SET_PRIORITY, set_priority, SetPriority, 33, 0, \
      "Sets a VPE's priority, to no more than the caller's own.") \
    X(YIELD, yield, Yield, 34, 0, \
      "Ends the caller's time slice, if a VPE of its priority waits.") \
    X(JOIN_GANG, join_gang, JoinGang, 35, 0, \
      "Puts a VPE into the gang of another, which may be alone so far. " \
      "Members are pinned to different PEs, and get them at the same time.") \
    X(INSPECT_SCHEDULE, inspect_schedule, InspectSchedule, 36, 0, \
      "Returns a ScheduleInfo.") \
    X(LIST_SCHEDULE, list_schedule, ListSchedule, 37, 0, \
      "Returns the ScheduleInfo of the VPE with that id.") \
    X(INSPECT_CLIENT, inspect_client, InspectClient, 38, 0, \
      "For a server: returns the ScheduleInfo of the VPE that waits for its " \
      "`ANSWER`.") \
    X(INTERRUPT_VPE, interrupt_vpe, InterruptVpe, 39, 0, \
      "Raises the external interrupt of a core's VPE that has started, and " \
      "wakes it if it is suspended.") \
    X(RENAME_VPE, rename_vpe, RenameVpe, 40, VPE_NAME_SIZE - 1, \
      "The data becomes the VPE's name.") \
    X(EXPECT_SERVER, expect_server, ExpectServer, 41, 0, \
      "For the creator of a service: while `is_expected` is 1, a client that " \
      "opens a session waits for the next server if the last is gone.") \
    X(SHARE_QUOTA, share_quota, ShareQuota, 42, 0, \
      "Makes a quota with these limits, for which nothing is set aside: what " \
      "it uses is charged to the other too. Revoking it ends its VPEs. " \
      "Returns its PayerInfo.") \
    X(CREATE_SEMAPHORE, create_semaphore, CreateSemaphore, 43, 0, \
      "Makes a semaphore, with the rights to up and to down. Returns 1 if it " \
      "is in the unit, and else 0.") \
    X(SEMAPHORE_UP, semaphore_up, SemaphoreUp, 44, 0, \
      "For a semaphore that is not in the unit: gives a unit to its first " \
      "waiter, or else adds it to the value.") \
    X(SEMAPHORE_DOWN, semaphore_down, SemaphoreDown, 45, 0, \
      "For a semaphore that is not in the unit: takes a unit. If there is " \
      "none and it may wait, it returns 1 and stands in line. A Notice with " \
      "the label then comes where the channel's replies do, and needs a " \
      "slot. A channel has one such wait at a time.") \
    X(SEMAPHORE_WITHDRAW, semaphore_withdraw, SemaphoreWithdraw, 46, 0, \
      "Ends the channel's wait for a semaphore, unless its Notice was sent.") \
    X(INSPECT_SEMAPHORE, inspect_semaphore, InspectSemaphore, 47, 0, \
      "Returns a SemaphoreInfo.") \
    X(COUNT, count, Count, 48, 0, \
      "Returns the PerfCounters of a VPE's whole life, also after its end. " \
      "They have the instructions since the first call with a `watch` of 1.")

#define NOOP_ARGUMENTS(A)
#define CREATE_RECEIVE_GATE_ARGUMENTS(A) A(destination) A(slots) A(slot_size)
#define CREATE_SEND_GATE_ARGUMENTS(A) A(destination) A(gate) A(label) A(credits)
#define CREATE_MEMORY_ARGUMENTS(A) A(destination) A(size) A(rights)
#define DERIVE_MEMORY_ARGUMENTS(A) \
    A(destination) A(memory) A(offset) A(size) A(rights)
#define DERIVE_QUOTA_ARGUMENTS(A) \
    A(destination) A(quota) A(memory) A(objects) A(vpes) A(rights)
#define DERIVE_ENDPOINT_ARGUMENTS(A) A(destination) A(vpe) A(endpoint)
#define ACTIVATE_ARGUMENTS(A) \
    A(target) A(endpoint) A(gate) A(offset) A(size) A(rights)
#define DEACTIVATE_ARGUMENTS(A) A(target) A(endpoint)
#define DELEGATE_ARGUMENTS(A) A(vpe) A(source) A(destination) A(count) A(rights)
#define OBTAIN_ARGUMENTS(A) DELEGATE_ARGUMENTS(A)
#define REVOKE_ARGUMENTS(A) A(first) A(count) A(flags)
#define CREATE_VPE_ARGUMENTS(A) \
    A(destination) A(memory_destination) A(quota) A(kinds) A(group) A(pe)
#define START_VPE_ARGUMENTS(A) A(vpe) A(entry)
#define KILL_VPE_ARGUMENTS(A) A(vpe) A(code)
#define EXIT_ARGUMENTS(A) A(code)
#define FAULT_ARGUMENTS(A) A(vector) A(error_code) A(address) A(instruction)
#define WATCH_ARGUMENTS(A) A(capability) A(endpoint) A(label)
#define CREATE_SERVICE_ARGUMENTS(A) A(destination)
#define SERVE_ARGUMENTS(A) A(service) A(endpoint) A(label)
#define CREATE_SESSION_ARGUMENTS(A) A(destination) A(service) A(ident)
#define ANSWER_ARGUMENTS(A) A(service) A(status) A(first)
#define OPEN_SESSION_ARGUMENTS(A) A(service) A(vpe) A(first) A(count)
#define SESSION_OBTAIN_ARGUMENTS(A) A(session) A(vpe) A(first) A(count)
#define SESSION_DELEGATE_ARGUMENTS(A) SESSION_OBTAIN_ARGUMENTS(A)
#define INSPECT_CAP_ARGUMENTS(A) A(capability)
#define INSPECT_VPE_ARGUMENTS(A) A(vpe)
#define INSPECT_QUOTA_ARGUMENTS(A) A(quota)
#define LIST_PES_ARGUMENTS(A) A(quota) A(pe)
#define LIST_VPES_ARGUMENTS(A) A(quota) A(after)
#define INSPECT_MACHINE_ARGUMENTS(A) A(quota)
#define MAP_ARGUMENTS(A) A(vpe) A(address) A(memory) A(offset) A(size) A(rights)
#define UNMAP_ARGUMENTS(A) A(vpe) A(address) A(size)
#define SET_PRIORITY_ARGUMENTS(A) A(vpe) A(priority)
#define YIELD_ARGUMENTS(A)
#define JOIN_GANG_ARGUMENTS(A) A(vpe) A(member)
#define INSPECT_SCHEDULE_ARGUMENTS(A) A(vpe)
#define LIST_SCHEDULE_ARGUMENTS(A) A(quota) A(id)
#define INSPECT_CLIENT_ARGUMENTS(A) A(service)
#define INTERRUPT_VPE_ARGUMENTS(A) A(vpe)
#define RENAME_VPE_ARGUMENTS(A) A(vpe)
#define EXPECT_SERVER_ARGUMENTS(A) A(service) A(is_expected)
#define SHARE_QUOTA_ARGUMENTS(A) DERIVE_QUOTA_ARGUMENTS(A)
#define CREATE_SEMAPHORE_ARGUMENTS(A) A(destination) A(value) A(maximum)
#define SEMAPHORE_UP_ARGUMENTS(A) A(semaphore)
#define SEMAPHORE_DOWN_ARGUMENTS(A) A(semaphore) A(may_wait) A(label)
#define SEMAPHORE_WITHDRAW_ARGUMENTS(A)
#define INSPECT_SEMAPHORE_ARGUMENTS(A) A(semaphore)
#define COUNT_ARGUMENTS(A) A(vpe) A(watch)

/* SYSCALL_NOOP and so on */
#define SYSCALL_ENUMERATOR(NAME, name, Name, number, data, text) \
    SYSCALL_##NAME = (number),
typedef enum SyscallOpcode {
    SYSCALLS(SYSCALL_ENUMERATOR)
} SyscallOpcode;

/* NoopCall and so on */
#define SYSCALL_FIELD(argument) uint64_t argument;
#define SYSCALL_STRUCT(NAME, name, Name, number, data, text) \
    typedef struct Name##Call { \
        uint64_t opcode; \
        NAME##_ARGUMENTS(SYSCALL_FIELD) \
    } Name##Call;
SYSCALLS(SYSCALL_STRUCT)
/* clang-format on */

typedef enum ExitCause {
    EXIT_CAUSE_NONE,
    EXIT_CAUSE_EXITED,
    EXIT_CAUSE_KILLED, /* by KILL_VPE, or with code 0 by a revocation */
    EXIT_CAUSE_FAULTED,
    EXIT_CAUSE_STUCK, /* its code is a StuckReason */
} ExitCause;

typedef enum StuckReason {
    STUCK_ON_PE,        /* it did not give up its PE within the time limit */
    STUCK_HALTED,       /* with interrupts masked */
    STUCK_TRIPLE_FAULT, /* or a fault of a stack core's supervisor */
} StuckReason;

typedef struct VpeExit {
    uint64_t cause;
    uint64_t code; /* of EXIT or KILL_VPE, or the exception's vector */
    uint64_t error_code;
    uint64_t address;
    uint64_t instruction;
} VpeExit;

typedef enum VpeState {
    VPE_CREATED,
    VPE_RUNNING,
    VPE_DYING, /* stopped, but not all it held is released yet */
    VPE_DEAD,
} VpeState;

typedef struct VpeInfo {
    char name[VPE_NAME_SIZE];
    uint32_t id;
    uint32_t parent; /* the id of its creator */
    uint32_t state;
    uint32_t pe; /* that it is on, or was on last */
    uint32_t kind;
    uint32_t endpoints;
    uint64_t memory_size;
    VpeExit exit;
} VpeInfo;
_Static_assert(sizeof(VpeInfo) == 104, "VpeInfo has no padding");

/* X(NAME, number, its name for users) */
#define RUN_STATES(X)                                        \
    X(RUNNING, 0, "running") /* on its PE */                 \
    X(WAITING, 1, "waiting") /* on its PE, and asleep */     \
    X(READY, 2, "ready")     /* suspended, and wants a PE */ \
    X(BLOCKED, 3, "blocked") /* suspended, and asleep */     \
    X(ENDED, 4, "ended")

#define RUN_STATE_ENUMERATOR(NAME, number, text) RUN_##NAME = (number),
typedef enum RunState {
    RUN_STATES(RUN_STATE_ENUMERATOR)
} RunState;

typedef struct ScheduleInfo {
    uint32_t state; /* a RunState */
    uint32_t priority;
    uint32_t pe; /* that it is on, or was on last */
    uint32_t is_pinned;
    uint64_t gang; /* the same for all members; zero if it is in none */

    /* Since its creation */
    uint64_t switches;   /* times that it was suspended */
    uint64_t migrations; /* times that it went on on another PE */
    uint64_t forwards;   /* its commands that the kernel has forwarded */
    uint64_t calls;      /* its system calls */
    uint64_t reports;    /* times that its DTU has called for the kernel */
} ScheduleInfo;
_Static_assert(sizeof(ScheduleInfo) == 64, "ScheduleInfo has no padding");

typedef struct PeInfo {
    PeDescription description;
    uint32_t vpe; /* that is on it now; zero if there is none */
    uint32_t is_kernel;
    uint32_t banks;
    uint32_t banks_in_use;
    uint64_t spills; /* out of its banks, so far */
} PeInfo;
_Static_assert(sizeof(PeInfo) == 64, "PeInfo has no padding");

typedef struct CapInfo {
    uint32_t type;
    uint32_t rights;
    uint64_t size;  /* of memory, or of the slots of either gate */
    uint64_t count; /* of a receive gate's slots, or a send gate's credits */
} CapInfo;
_Static_assert(sizeof(CapInfo) == 24, "CapInfo has no padding");

typedef struct Resources {
    uint64_t memory;  /* bytes of DRAM */
    uint64_t objects; /* capabilities, each with the object that it may own */
    uint64_t vpes;
} Resources;

/* What was split off counts as used. */
typedef struct QuotaInfo {
    Resources limit;
    Resources used;
} QuotaInfo;

typedef struct MachineInfo {
    QuotaInfo resources;
    uint32_t semaphore_slots;
    uint32_t semaphore_slots_used;
} MachineInfo;

typedef struct SemaphoreInfo {
    uint32_t value;
    uint32_t maximum;
    uint32_t waiters;
    uint32_t is_in_unit;
} SemaphoreInfo;
_Static_assert(sizeof(SemaphoreInfo) == 16, "SemaphoreInfo has no padding");

typedef struct PayerLevel {
    uint64_t id; /* of a quota, and never used again; zero past the last */
    Resources limit;
} PayerLevel;

/*
 * Whom a server can charge for a VPE: the shared quotas that it lies within,
 * the outermost first. No VPE can leave these by making quotas or children. If
 * there is none, the part of init's quota that it lies within, or else init's.
 */
typedef struct PayerInfo {
    PayerLevel levels[QUOTA_MAX_DEPTH];
} PayerInfo;
_Static_assert(sizeof(PayerInfo) == 128, "PayerInfo has no padding");

typedef struct SyscallReply {
    uint32_t status;
    uint32_t argument; /* the one that was refused, from 1; or 0 */
    union {
        VpeInfo vpe;
        PeInfo pe;
        CapInfo cap;
        QuotaInfo quota;
        ScheduleInfo schedule;
        PayerInfo payer;
        MachineInfo machine;
        SemaphoreInfo semaphore;
        uint64_t flag;
        PerfCounters counters;
        uint8_t data[SERVICE_MAX_DATA];
    };
} SyscallReply;

/*
 * What WATCH or SEMAPHORE_DOWN waited for. It has the label given there, and
 * wants no reply.
 */
typedef struct Notice {
    uint32_t status; /* ERR_REVOKED if the capability went first */
    uint32_t reserved;
    VpeExit exit;
} Notice;
_Static_assert(sizeof(Notice) == 48, "Notice has no padding");

typedef enum ServiceOperation {
    SERVICE_OPEN = 1,
    SERVICE_OBTAIN,
    SERVICE_DELEGATE,
    SERVICE_CLOSE,
} ServiceOperation;

/*
 * The kernel's request to a server (thesis 4.2.2), with MESSAGE_FROM_KERNEL
 * and the label given to SERVE. It is cut off after data_size bytes of data.
 * The server frees its slot, and then calls ANSWER, also for a CLOSE.
 *
 * An ANSWER that fails has still ended the request, unless it failed for its
 * `service`. No capabilities were copied then, and each session among those
 * offered that nobody else holds gets its CLOSE.
 */
typedef struct ServiceRequest {
    uint32_t operation;
    uint16_t count; /* of the capabilities wanted or offered */
    uint16_t data_size;
    uint64_t ident; /* of the session; not for an OPEN */
    uint8_t data[SERVICE_MAX_DATA];
} ServiceRequest;
_Static_assert(sizeof(ServiceRequest) == 272, "ServiceRequest has no padding");

#endif
