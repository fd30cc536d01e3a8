/*
 * What the parts of the library's core share, and programs cannot link to
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef LIB_INTERNAL_H
#define LIB_INTERNAL_H

#include "abi/start.h"
#include "skerry/capability.h"
#include "skerry/dtu.h"
#include "skerry/pager.h"
#include "skerry/process.h"
#include "skerry/request.h"
#include "skerry/schedule.h"
#include "skerry/session.h"
#include "skerry/syscall.h"
#include "skerry/vfs.h"
#include "skerry/vpe.h"
#include "userland/posix/posix.h"
#include "util/doorbell.h"
#include "util/macros.h"
#include "util/string.h"

#pragma GCC visibility push(hidden)

#define REGISTERS DTU_PROGRAM_REGISTERS

/* Linux's numbers of signals */
enum {
    SIGNAL_ILL = 4,
    SIGNAL_TRAP = 5,
    SIGNAL_ABRT = 6,
    SIGNAL_BUS = 7,
    SIGNAL_FPE = 8,
    SIGNAL_KILL = 9,
    SIGNAL_SEGV = 11,
    SIGNAL_MAX = 64,
};

static inline uint64_t endpoint_bit(unsigned endpoint)
{
    return 1ULL << endpoint;
}

/* The error of a session's gate or exchange, with one name for its end */
static inline Status session_status(Status status)
{
    switch (status) {
    case ERR_CHANNEL_LOST:
    case ERR_NO_SEND_ENDPOINT:
    case ERR_RECEIVER_CLOSED:
    case ERR_WRONG_VPE:
    case ERR_REVOKED:
    case ERR_EMPTY_SELECTOR:
        return ERR_SERVER_GONE;
    default:
        return status;
    }
}

/* To the user of a gate, a selector that has become empty was revoked. */
static inline Status revoked_if_empty(Status status)
{
    return status == ERR_EMPTY_SELECTOR ? ERR_REVOKED : status;
}

/* dtu.c */

static inline void dtu_set_data(const void *data, size_t size)
{
    REGISTERS->data_address = (uintptr_t)data;
    REGISTERS->data_size = size;
}

/* Whether a fused command got as far as its sleep */
static inline bool dtu_has_slept(Status status)
{
    return status == ERR_NONE || status == ERR_TIMED_OUT ||
           status == ERR_INTERRUPTED || status == ERR_CHANNEL_LOST;
}

/* The message that the last command fetched */
static inline Message dtu_fetched(void)
{
    MessageHeader *header = (MessageHeader *)REGISTERS->value;

    return (Message){
        .data = header + 1,
        .size = header->size,
        .label = header->label,
        .flags = header->flags,
        .id = REGISTERS->fetched,
    };
}

/* READ, WRITE or CLEAR */
Status dtu_transfer(DtuOpcode opcode, unsigned endpoint, uint64_t offset,
                    const void *data, size_t size);
Status dtu_send(unsigned endpoint, const void *data, size_t size,
                unsigned reply_endpoint, uint64_t reply_label);
Status dtu_sleep(uint64_t wait_mask, uint64_t time_limit);
void dtu_ack(MessageId message);

/* clock.c. A deadline is a time since boot, or NO_TIME_LIMIT. */

uint64_t deadline_after(uint64_t time_limit);

/* At least one nanosecond, so that the DTU does not take it for no limit */
uint64_t deadline_remaining(uint64_t deadline);

/* pages.c. Memory comes all zeros; NULL if the address space is full. */

void *pages_allocate(size_t size);
void pages_free(void *pages, size_t size);
size_t pages_available(void);

/* capability.c */

/* Gives up the account of selectors, and leaves what they hold. */
void selector_disown(Selector first, unsigned count);

/* The same, and keeps the next program in this VPE from allocating them. */
void selector_hand_over(Selector first, unsigned count, StartHeader *next);

/* Ends the creation of an object, whose selector is kept only on success. */
static inline Status selector_keep_if_created(Selector *selector, Status status)
{
    if (status != ERR_NONE) {
        selector_free(*selector, 1);
        *selector = 0;
    }
    return status;
}

/* Frees all that are still in the account. */
void selectors_free_all(void);

/* endpoint.c */

/*
 * Each makes sure that the gate is on the endpoint that it names, as far as the
 * library knows. If the DTU says otherwise: endpoint_forget, and ask again.
 */
Status endpoint_bind_send(SendGate *gate);
Status endpoint_bind_memory(MemoryGate *gate);
Status endpoint_bind_receive(ReceiveGate *gate);
Status endpoint_bind_semaphore(Selector selector, uint8_t *endpoint);
void endpoint_forget(unsigned endpoint);

/* After the selectors were revoked */
void endpoints_forget_gates(Selector first, unsigned count);

/* Deactivates an idle send gate, so that another holder can activate it. */
void endpoint_yield_gate(Selector selector);

/* Leaves all endpoints free. It revokes the gates that cannot leave theirs. */
void endpoints_vacate(void);

/* reply.c */

/*
 * Sends and waits, in one command if nothing else arrives. The reply is valid
 * until the next command. It does not look at gates or credits.
 */
Status reply_call(unsigned endpoint, const void *data, size_t size,
                  Message *reply);

/*
 * Takes the result of a sleep that included EP_REPLY. If that was news for a
 * request, it deals with it and returns ERR_NO_MESSAGE.
 */
Status reply_absorb(Status slept);

/* Sleeps once, on those endpoints and on EP_REPLY, and absorbs the result. */
Status reply_sleep(uint64_t wait_mask, uint64_t deadline);

/* Sends through an endpoint, and has the reply complete the request. */
Status reply_expect(Request *request, unsigned endpoint, const void *data,
                    size_t size);

/* WATCH, and the wait for its Notice */
Status reply_await_notice(Selector capability, Notice *notice);

/*
 * For a Notice that a blocking function has asked for with a new label. It may
 * not sleep between the call's reply and the second of these.
 */
uint64_t reply_new_label(void);
void reply_expect_notice(Request *request, uint64_t label);
void reply_forget_notice(uint64_t label);

/* How many wake-ups reply_call has used up */
uint64_t replies_interrupts(void);

/* The send endpoints, one bit each, through which replies are due */
uint64_t replies_due(void);

/* Takes in replies and lost channels, without sleeping. */
void replies_poll(void);

/* Ends the requests on an endpoint that has become invalid. */
void replies_give_up(unsigned endpoint);

/* After the selectors were revoked */
void replies_forget_watches(Selector first, unsigned count);

/* Revokes what is still watched, and empties EP_REPLY. */
void replies_drain(void);

/* Requests whose on_done has yet to be called */
extern List replies_done;

/* pager.c */

/* PAGER_GIVE_BACK and PAGER_REPEAT of abi/pager.h, in the own space */
Status pager_give_back(uint64_t address, uint64_t size);
Status pager_repeat(uint64_t address, uint64_t size, uint64_t new_address);

/* load/space.c. All but the two for files need a child that has a pager. */

/* Gives the child a space that holds only its StartInfo. */
Status space_make_empty(Vpe *vpe);

/* Gives it the layout of a scratchpad, and does not tell it of its pager. */
Status space_make_flat(Vpe *vpe);

StartRange space_stack_range(bool executable);
Status space_add_stack(Vpe *vpe, bool executable);

Status space_put_files(Vpe *vpe, const void *data, size_t size);
void space_drop_files(Vpe *vpe);

/* Writes the files and the ranges to the child's StartInfo. */
Status space_complete(Vpe *vpe);

/* placement.c */

/* The board's group of that name, or ERR_NO_SUCH_PE */
Status placement_find_group(const char *name, Placement *placement);

/* Where a child goes if its creator does not say */
Placement placement_default(void);

/* session.c */

/* As session_open, for a service's selector. A failure leaves `session`. */
Status session_open_at(Session *session, Selector service, SyscallData *data);

/* vpe.c */

/* The selectors of a Vpe, from its first */
enum {
    CHILD_VPE,
    CHILD_MEMORY,
    CHILD_FLAT_MEMORY,
    CHILD_CAPS,
};

/* Makes a Vpe, less its info, of the CHILD_CAPS selectors at `first`. */
void vpe_adopt(Vpe *vpe, Selector first);

/* Takes in the end of a child, as its Notice tells it. */
void vpe_note_end(Vpe *vpe, const VpeExit *exit);

/* Sets a new VPE's `has_pager`, and returns whether it is to be flat. */
bool vpe_choose_paging(Vpe *vpe);

/* Copies a name, cut at a whole UTF-8 character, and returns its length. */
size_t vpe_cut_name(char cut[VPE_NAME_SIZE], const char *name);

/* The first checks that a name can be granted, and the second grants it. */
Status vpe_check_grant(const Vpe *vpe, const char *name);
void vpe_record_grant(Vpe *vpe, const char *name, Selector selector);

/* Checks that the VPE is on a core, and has no program yet. */
Status vpe_check_loadable(const Vpe *vpe);

/* The last step before the start: completes the child's StartInfo. */
Status vpe_seal(Vpe *vpe);

/* process.c, for the POSIX layer */

/*
 * As process_create and process_give_session, for a child on a paged core that
 * is in the caller's family and handles the same signals
 */
Status process_fork(Vpe *vpe, const char *name);

/* The second waits until the child has called the first, or has ended. */
Status process_release_parent(void);
Status process_await_release(uint32_t child);

/*
 * From now on these signals (bit n - 1 for signal n) are kept for the caller,
 * who gets INTERRUPT_VPE. On the others the server acts. Takes the lowest that
 * is kept. ERR_NO_PROCESS or ERR_NO_SERVICE if the caller is no process.
 */
Status process_take_signal(uint64_t handled, ProcessSignal *taken);

Status process_describe(uint32_t id, ProcessRelations *relations);

/* Before an exec: leaves the session, with no wait, where the next finds it. */
void process_hand_over(StartHeader *next);

/* Any operation that has no flags and no result */
Status process_request(ProcessOperation operation, uint32_t id, uint64_t value);

/* load/clone.c */

/* vpe_load_clone, with flags for pager_create_space beside PAGER_CLONE */
Status clone_load(Vpe *vpe, unsigned flags, VpeFunction *function,
                  void *argument);

/* file/bequeath.c */

/* As vfs_bequeath of everything, but the clone is still to be loaded */
Status vfs_bequeath_to_clone(Vpe *child);

/* That clone takes it up from its own memory, close-on-exec files included. */
void vfs_continue_clone(void);

/* Makes the files ready for another program in this VPE. Closes nothing. */
Status vfs_prepare_exec(void);

/*
 * Then closes those that are close-on-exec, disowns the sessions, and writes
 * the record to the StartInfo. The library has no files afterwards.
 */
void vfs_hand_over(StartHeader *next);

/* start.c */

/* The end of the running program's highest segment */
extern uint64_t start_program_end;

/* Sets up the library and enters a program. The StartInfo has its strings. */
_Noreturn void start_program(uint64_t entry, uint64_t segments,
                             uint64_t segment_count, uint64_t end);

/* A clone calls these, to forget what belongs to its parent's VPE. */
void endpoints_reset(void);
void replies_reset(void);
void server_reset(void);
void process_reset(void);
void counters_forget(void);

#pragma GCC visibility pop

#endif
