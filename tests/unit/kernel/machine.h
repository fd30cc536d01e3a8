/*
 * The real kernel against real DTUs, with the test in place of all user cores
 *
 * The invariants are checked after every step of the kernel, and so is that the
 * DTUs hold just what the kernel believes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_KERNEL_MACHINE_H
#define TESTS_UNIT_KERNEL_MACHINE_H

#include "abi/layout.h"
#include "abi/syscall.h"
#include "tests/unit/dtu/rig.h"

#define CORES 8
#define PAGED_CORES 2
#define FIRST_PAGED (CORES + 2)
#define CORE_ENDPOINTS 16
#define CORE_HEADERS 64

/* The modules take so much that no address of a free frame fits 32 bits. */
#define MODULES_SIZE (4ULL << 30)
#define DRAM_SIZE (MODULES_SIZE + (8U << 20))

/* Places in a core's memory that the tests use */
#define OUTBOX 0x100000
#define INBOX 0x200000

/* Init holds the two boot modules; this is the first selector free anywhere. */
#define SEL 16

/* A core, with whichever VPE it has at the time */
typedef RigElement Core;

extern Core *init;

/* Any seed but 0 makes the DTUs take their time. */
void machine_boot(uint64_t seed);

/* The scratchpad cores form three groups: init's, the last, and those between.
 * With swap, each can have so many VPEs. */
#define SWAP_PLACES 24
#define SWAP_SIZE (3ULL * SWAP_PLACES * LAYOUT_MIN_SCRATCHPAD)
void machine_boot_with_swap(uint64_t seed);

/* How a board differs from the usual one, where these are not zero */
typedef struct Board {
    uint64_t seed;
    uint64_t swap;
    uint64_t extra_dram;  /* which machine_settle cannot check the grants of */
    uint64_t flat_memory; /* of a paged core */
    unsigned headers;     /* of a scratchpad core */
    unsigned banks;       /* of each user core */
    unsigned streams;     /* accelerators, which run nothing */
    unsigned semaphores;  /* the slots of the unit */

    /*
     * Crowded sooner: PEs 2 and 3 are a group, and so are the paged cores. An
     * accelerator of each kind comes last, with as much memory as a core.
     */
    bool is_varied;
} Board;

void machine_boot_board(const Board *board);

int machine_set_up(void **state);
#define TEST(name) cmocka_unit_test_setup(name, machine_set_up)

bool machine_has_work(void);

/* Returns whether the kernel has more to do. */
bool machine_step(void);

/* Steps, and vacates cores on request, until nothing is left to do. */
void machine_settle(void);

/* Returns whether the core was asked to vacate, and has. */
bool play_rctmux(Core *core);

/* Runs a command, and the kernel too if the command gets parked. */
Status run_forwarded(Core *core, DtuOpcode opcode, unsigned endpoint);

/* Puts a call into the kernel's buffer. The set chooses the channel. */
Status post(Core *core, DtuSet set, const void *call, size_t size);

/* The status of the reply, which is left in `reply`; ERR_BUSY if none is in. */
Status collect(Core *core, DtuSet set);
extern SyscallReply reply;

/* Posts, settles and collects. */
Status call_kernel(Core *core, const void *call, size_t size);

#define MAKE_CALL(NAME, Name, ...) \
    &(Name##Call){ SYSCALL_##NAME, __VA_ARGS__ }, sizeof(Name##Call)
#define CALL(core, ...) call_kernel(core, MAKE_CALL(__VA_ARGS__))
#define POST(core, ...) \
    assert_ok(post(core, DTU_SET_PROGRAM, MAKE_CALL(__VA_ARGS__)))

/* Checks the cause of a refusal, and which argument it names, from 1. */
#define assert_refused(status, cause, number)       \
    do {                                            \
        assert_status(status, cause);               \
        assert_int_equal(reply.argument, (number)); \
    } while (0)

/* Creates and starts a VPE. Its memory is at the selector after its own. */
Core *spawn(Core *parent, Selector vpe, Selector quota);

/* The test does not play a paged core, but only looks at what it could do. */
Core *create_paged(Core *parent, Selector vpe, Selector quota);

/* A page's entry in a paged core's tables, or zero */
uint64_t page_entry(const Core *core, uint64_t address);
uint64_t page_entry_below(uint64_t root_frame, uint64_t address);
uint64_t frame_of(uint64_t entry);

void give(Core *from, Selector vpe, Selector source, Selector destination);
Status revoke_one(Core *core, Selector selector);
bool holds(Core *core, Selector selector);
Resources in_use(void);
void assert_in_use(Resources expected);

/* Makes a gate of 4 slots and activates it. */
void listen_on(Core *core, Selector gate, unsigned endpoint);

/* Returns the next message's payload and frees its slot; NULL if none is in. */
const void *take_message(Core *core, unsigned endpoint);

/* Sends or accesses one byte. */
Status send_on(Core *core, unsigned endpoint);
Status access_on(Core *core, DtuOpcode opcode, unsigned endpoint,
                 uint64_t offset);

#endif
