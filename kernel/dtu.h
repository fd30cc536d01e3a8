/*
 * All of the kernel's access to its DTU, and through it to the others
 *
 * None of these needs the help of a user PE's CU, and each has a time limit.
 * Those that return nothing can fail only by a bug of ours, and panic then.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_DTU_H
#define KERNEL_DTU_H

#include "abi/external.h"
#include "abi/syscall.h"
#include "util/macros.h"

#define KERNEL_ELEMENT 0

/* The kernel's receive endpoint, which all system calls go to */
#define KERNEL_EP_CALLS 0

/* An element, and the VPE that has to be on it */
typedef struct Address {
    uint32_t element;
    uint32_t vpe;
} Address;

/* A message, a call for attention, or neither */
typedef struct Incoming {
    MessageId id;     /* zero if there is no message */
    uint16_t element; /* that wants attention, or DTU_NO_ELEMENT */
    const MessageHeader *header;
} Incoming;

void dtu_configure(unsigned element, unsigned endpoint,
                   const EndpointConfig *config);
/* Fails with ERR_CREDITS_OUTSTANDING only. */
Status dtu_invalidate(unsigned element, unsigned endpoint, bool force,
                      uint32_t *credits);
void dtu_downgrade(unsigned element);
void dtu_reset(unsigned element, uint32_t vpe);
void dtu_start(unsigned element, const CuStart *start);
void dtu_stop(unsigned element);
void dtu_interrupt(unsigned element);
void dtu_flush_tlbs(unsigned element);

void dtu_supervise(unsigned element, DtuLimits limits);
DtuReport dtu_poll(unsigned element, uint32_t take);
/* Returns whether the command stays parked. */
bool dtu_relay(unsigned element, DtuRelay relay);
void dtu_evict(unsigned element);
/* PREPARE, SAVE or RESTORE */
void dtu_swap(ExternalOpcode opcode, unsigned element, DtuSwap swap);
/* Returns the report of the VPE that has left the PE. */
DtuReport dtu_select(unsigned element, unsigned bank, uint64_t swap_address,
                     DtuLimits limits);
/* SPILL or FILL */
void dtu_move_bank(ExternalOpcode opcode, unsigned element, unsigned bank,
                   unsigned context);

/* These go to the semaphore unit. */
void dtu_set_semaphore(SemaphoreSetting setting);
void dtu_get_semaphore(unsigned slot, uint32_t *value, uint32_t *waiters);

/* Fails with ERR_NO_COUNTERS only. */
Status dtu_count(unsigned element, bool watch, PerfCounters *total);

uint64_t dtu_now(void);
/* Has KERNEL_ELEMENT want attention at that time. */
void dtu_set_alert(uint64_t when);

/* Tells a trace what the id of a new VPE stands for. */
void dtu_note_vpe(const VpeInfo *info, unsigned context);
void dtu_note_rename(const VpeInfo *info);

/* Keeps an endpoint for the DRAM, where page tables are. */
void dtu_attach_dram(unsigned element, uint64_t size);

void dtu_read(Address from, uint64_t address, void *data, uint64_t size);
void dtu_write(Address to, uint64_t address, const void *data, uint64_t size);
void dtu_clear(Address in, uint64_t address, uint64_t size);

/* The kernel's messages want no reply. The receiver may well refuse one. */
Status dtu_send(Address to, unsigned endpoint, uint64_t label, const void *data,
                uint64_t size);

Incoming dtu_fetch(void);
Incoming dtu_sleep(void);

/*
 * Each frees the message's slot, whether or not its sender takes the reply.
 * `element` is where that sender is by now.
 */
void dtu_drop(MessageId message);
void dtu_reply(MessageId message, unsigned element, const void *data,
               uint64_t size);
Incoming dtu_reply_and_sleep(MessageId message, unsigned element,
                             const void *data, uint64_t size);

#endif
