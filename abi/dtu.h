/*
 * The data transfer unit, as its CU sees it (thesis 3.4)
 *
 * A DTU has two independent command sets, one for the program and one for the
 * helper. Each is a page of registers, which is plain memory, and a doorbell.
 * The CU fills in the registers that a command reads and stores the command
 * word to the doorbell. The core then stalls until the command is done or an
 * interrupt comes, so it has to look at the status and ring STALL while that
 * is ERR_BUSY. docs/dtu.md has the rules in full.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_DTU_H
#define ABI_DTU_H

#include <stdint.h>

#include "abi/counters.h"
#include "abi/error.h"

#define DTU_MIN_ENDPOINTS 8
#define DTU_MAX_ENDPOINTS 64
#define DTU_MIN_HEADERS 64
#define DTU_MAX_HEADERS 4096
#define DTU_MAX_SLOT_SIZE 65536
#define DTU_SLOT_ALIGNMENT 8

#define DTU_NO_ENDPOINT 0xff
#define DTU_UNLIMITED_CREDITS 0xffff

/* The vector of the DTU's interrupt on an x86 core */
#define DTU_INTERRUPT_VECTOR 32

typedef enum DtuSet {
    DTU_SET_PROGRAM,
    DTU_SET_HELPER,
    DTU_SETS,
} DtuSet;

/* X(NAME, name, number, the registers it reads, what it does) */
/* clang-format off */
#define DTU_COMMANDS(X) \
    X(SEND, send, 1, "endpoint, data, reply_endpoint, reply_label", \
      "Sends a message, for one credit.") \
    X(REPLY, reply, 2, "message, data", \
      "Answers a message, frees its slot and returns its credit.") \
    X(READ, read, 3, "endpoint, data, offset, timeout", \
      "Copies remote memory to local memory.") \
    X(WRITE, write, 4, "endpoint, data, offset, timeout", \
      "Copies local memory to remote memory.") \
    X(CLEAR, clear, 5, "endpoint, data_size, offset, timeout", \
      "Fills remote memory with zeros.") \
    X(FETCH, fetch, 6, "endpoint", \
      "Takes the oldest unread message, without waiting.") \
    X(ACK, ack, 7, "message", \
      "Frees a message's slot. Its credit stays spent.") \
    X(SLEEP, sleep, 8, "wait_mask, timeout", \
      "Waits for a message on one of the endpoints, and fetches it.") \
    X(CALL, call, 9, "those of SEND and SLEEP", \
      "SEND and, if that succeeds, SLEEP.") \
    X(REPLY_SLEEP, reply_sleep, 10, "those of REPLY and SLEEP", \
      "REPLY and, if that succeeds, SLEEP.") \
    X(STALL, stall, 11, "none", \
      "Stalls the core until the command in progress is done.") \
    X(ABORT_HARD, abort_hard, 12, "none", \
      "Ends the command in progress at once.") \
    X(ABORT_SOFT, abort_soft, 13, "timeout", \
      "The same, but gives a message on its way that long to arrive.") \
    X(CLOCK, clock, 14, "none", \
      "Sets value to the time since boot, and epoch to the time of boot.") \
    X(SET_TIMER, set_timer, 15, "timeout", \
      "Raises the timer interrupt after that long. Zero stops the timer.") \
    X(SET_INTERRUPTS, set_interrupts, 16, "wait_mask", \
      "Chooses the endpoints whose messages raise an interrupt.") \
    X(TAKE_INTERRUPTS, take_interrupts, 17, "none", \
      "Sets value to the causes that are pending, and clears them.") \
    X(EXTERNAL, external, 18, "data_address, timeout", \
      "Carries out a DtuExternal at any element. Privileged.") \
    X(WAKE, wake, 19, "none", \
      "Ends the sleep in progress, or else the next. A transfer goes on.") \
    X(ACCEPT_MISS, accept_miss, 20, "none", \
      "Takes the miss out of miss_request, to answer it later.") \
    X(ANSWER_MISS, answer_miss, 21, "miss_answer, miss_pages", \
      "Fills the TLB for a miss, or fails it if the access is not allowed.") \
    X(VACATE, vacate, 22, "none", \
      "Answers a switch_request: the CU's state is saved, and it stops.") \
    X(SET_ALERT, set_alert, 23, "offset", \
      "Asks for its own attention at that time since boot.") \
    X(NOTE, note, 24, "endpoint, data_address, data_size, offset, reply_label", \
      "Shows the four words to whoever observes the machine from outside. " \
      "`endpoint` is their kind.") \
    X(TOUCH, touch, 25, "data_address, offset, timeout", \
      "Waits until the address can be read, or if `offset` is RIGHT_WRITE, " \
      "written.") \
    X(SET_COUNTERS, set_counters, 26, "endpoint", \
      "Stops (`endpoint` is 0), starts (1) or resets (2) the CU's own " \
      "performance counters.") \
    X(READ_COUNTERS, read_counters, 27, "none", "Sets counters to those.") \
    X(UP, up, 28, "endpoint", \
      "Gives a unit to a semaphore's first waiter, or else adds it to the " \
      "value.") \
    X(DOWN, down, 29, "endpoint, timeout", \
      "Takes a unit from a semaphore, and sleeps in line while it has none.")
/* clang-format on */

#define DTU_COMMAND_ENUMERATOR(NAME, name, number, reads, text) \
    DTU_##NAME = (number),
typedef enum DtuOpcode {
    DTU_COMMANDS(DTU_COMMAND_ENUMERATOR)
} DtuOpcode;

/* The command word is opcode | endpoint << 8 | flags. */
#define DTU_ENDPOINT_SHIFT 8
#define DTU_NO_STALL (1U << 16)  /* the core runs on beside the command */
#define DTU_OTHER_SET (1U << 17) /* STALL, WAKE or an abort is for that one */
#define DTU_NO_FAULT (1U << 18)  /* a page fault fails the transfer */
#define DTU_NO_WAIT (1U << 19)   /* a DOWN fails in place of sleeping */

/* The low bits of miss_request. miss_answer has the slot and rights there. */
#define MISS_VALID 1U
#define MISS_WRITE 2U
#define MISS_NO_FAULT 4U
#define MISS_SLOT_SHIFT 4
#define MISS_MAX_PAGES 64
#define DTU_TRANSFER_SLOTS 4

static inline unsigned miss_slot(uint64_t request)
{
    return (request >> MISS_SLOT_SHIFT) % DTU_TRANSFER_SLOTS;
}

/* Causes of the interrupt */
#define DTU_CAUSE_TIMER 1U
#define DTU_CAUSE_MESSAGE 2U
#define DTU_CAUSE_EXTERNAL 4U

/* Names one slot of one receive endpoint. Zero names none. */
typedef uint32_t MessageId;

static inline MessageId message_id(unsigned endpoint, unsigned slot)
{
    return (endpoint + 1) << 16 | slot;
}

static inline unsigned message_endpoint(MessageId id)
{
    return (id >> 16) - 1;
}

static inline unsigned message_slot(MessageId id)
{
    return id & 0xffff;
}

/* Times are in nanoseconds. X(type, name, meaning) */
/* clang-format off */
#define DTU_REGISTERS(X) \
    X(uint64_t, data_address, "Where the data is in local memory.") \
    X(uint64_t, data_size, "Its size in bytes.") \
    X(uint64_t, offset, "Where it is in the memory endpoint's region.") \
    X(uint64_t, reply_label, "The label that the reply will carry.") \
    X(uint64_t, wait_mask, "Receive endpoints, one bit each.") \
    X(uint64_t, timeout, "A time from now. Zero is no limit.") \
    X(uint32_t, reply_endpoint, "Where the reply goes, or DTU_NO_ENDPOINT.") \
    X(MessageId, message, "The message to answer or to free.") \
    X(MessageId, release, \
      "A message to free before any next command; the DTU zeroes it.") \
    X(uint32_t, status, "Result: a Status, and ERR_BUSY until there is one.") \
    X(uint64_t, value, \
      "Result: the address of the message fetched, the send endpoints that " \
      "ERR_CHANNEL_LOST is about, the element that wants ERR_ATTENTION, or " \
      "as the command says.") \
    X(uint64_t, epoch, "Result of CLOCK, counted from 1970.") \
    X(MessageId, fetched, "Result: the message fetched.") \
    X(uint32_t, miss_pages, "How many pages miss_answer is good for.") \
    X(uint64_t, miss_answer, \
      "The core's physical address for a miss, its slot, and the rights. " \
      "The page-fault unit leaves the pager's refusal here.") \
    X(uint64_t, miss_request, \
      "Set by the DTU: the page that has missed, its slot and flags; or 0.") \
    X(uint32_t, switch_request, \
      "Set by the DTU: not zero while the CU is to save itself and VACATE.") \
    X(uint32_t, route, \
      "Unless zero, the element that a privileged DTU's reply goes to.") \
    X(PerfCounters, counters, \
      "Result of READ_COUNTERS, and of the external command COUNT.")
/* clang-format on */

#define DTU_REGISTER_FIELD(type, name, meaning) type name;
typedef struct DtuRegisters {
    DTU_REGISTERS(DTU_REGISTER_FIELD)
} DtuRegisters;
_Static_assert(sizeof(DtuRegisters) == 176, "DtuRegisters has no padding");

#define MESSAGE_IS_REPLY 1U
#define MESSAGE_WANTS_REPLY 2U
#define MESSAGE_FROM_KERNEL 4U /* the sender's DTU is privileged */

/* The start of a slot. The payload follows it. */
typedef struct MessageHeader {
    uint64_t label;
    uint32_t size; /* of the payload */
    uint32_t flags;
} MessageHeader;
_Static_assert(sizeof(MessageHeader) == 16, "MessageHeader has no padding");

/* What a memory endpoint, or a capability for memory, allows */
#define RIGHT_READ 1U
#define RIGHT_WRITE 2U
#define RIGHT_EXECUTE 4U
#define RIGHTS_MEMORY (RIGHT_READ | RIGHT_WRITE | RIGHT_EXECUTE)

#endif
