/*
 * System calls from a test's cores, and short words for the usual ones
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_KERNEL_CALLS_H
#define TESTS_UNIT_KERNEL_CALLS_H

#include "abi/syscall.h"
#include "tests/unit/kernel/machine.h"

/* Places in a core's memory that the tests use */
#define OUTBOX 0x100000
#define INBOX 0x200000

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
