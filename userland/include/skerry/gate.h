/*
 * Receive, send and memory gates (thesis 3.5.4, 3.5.6)
 *
 * A gate is a plain value that may be copied. For a capability that is already
 * there, (SendGate){ .selector = selector } is all it takes. The library
 * activates a gate when it is first used, and shares the endpoints among send
 * and memory gates. Using a gate whose capability is gone gives ERR_REVOKED,
 * and ERR_NO_FREE_ENDPOINT means that every endpoint is reserved, receives, or
 * has replies due.
 *
 * Destroying a gate revokes it, along with its copies and all derived from it.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_GATE_H
#define SKERRY_GATE_H

#include <stdbool.h>
#include <stddef.h>

#include "abi/syscall.h"
#include "skerry/clock.h"

/* In each, `endpoint` is the library's guess at where the gate is active. */
typedef struct ReceiveGate {
    Selector selector;
    uint8_t endpoint;
} ReceiveGate;

typedef struct SendGate {
    Selector selector;
    uint8_t endpoint;
} SendGate;

typedef struct MemoryGate {
    Selector selector;
    uint8_t endpoint;
} MemoryGate;

/*
 * A message that was received. It keeps its slot, and `data` stays valid, until
 * it is answered or dropped.
 */
typedef struct Message {
    void *data; /* aligned to 8 bytes */
    size_t size;
    uint64_t label;
    uint32_t flags;
    MessageId id;
} Message;

/* The largest reply that the library can take */
#define REPLY_MAX_SIZE (REPLY_SLOT_SIZE - sizeof(MessageHeader))

/* Makes a gate for that many messages of up to `message_size` bytes. */
Status receive_gate_create(ReceiveGate *gate, unsigned slots,
                           size_t message_size);
void receive_gate_destroy(ReceiveGate *gate);

/*
 * Gives the gate a buffer and an endpoint, for good. Senders wait until then.
 * Receiving does it too.
 */
Status receive_gate_activate(ReceiveGate *gate);

/* Waits for a message. It may end with ERR_TIMED_OUT or ERR_INTERRUPTED. */
Status receive_gate_receive(ReceiveGate *gate, Message *message,
                            uint64_t time_limit);

/* Takes a message if there is one, and else fails with ERR_NO_MESSAGE. */
Status receive_gate_fetch(ReceiveGate *gate, Message *message);

/* Answers, which returns the sender's credit. Even a failure frees the slot. */
Status message_reply(const Message *message, const void *data, size_t size);

/* Frees the slot. The sender's credit stays spent. */
void message_drop(const Message *message);

/*
 * Makes a gate whose messages arrive with that label. Each takes a credit,
 * which its reply gives back. `credits` may be DTU_UNLIMITED_CREDITS.
 */
Status send_gate_create(SendGate *gate, const ReceiveGate *receiver,
                        uint64_t label, unsigned credits);
void send_gate_destroy(SendGate *gate);

/* Sends a message that cannot be answered, so its credit never comes back. */
Status send_gate_send(SendGate *gate, const void *data, size_t size);

/*
 * Sends a message and waits for the reply, whatever interrupts come. If earlier
 * requests hold all the credits, it waits for one of them first.
 *
 * A reply that is longer than `capacity` gives ERR_BAD_ANSWER. So does a
 * shorter one, if `reply_size` is NULL. ERR_CHANNEL_LOST says that the gate was
 * revoked before the reply came, as when the receiver dies.
 */
Status send_gate_call(SendGate *gate, const void *data, size_t size,
                      void *reply, size_t capacity, size_t *reply_size);

/* Allocates DRAM, all zeros. `rights` are RIGHT_READ and its like. */
Status memory_gate_create(MemoryGate *gate, uint64_t size, unsigned rights);

/* Makes a gate for a part of `whole`, with no more rights than that has. */
Status memory_gate_derive(MemoryGate *gate, const MemoryGate *whole,
                          uint64_t offset, uint64_t size, unsigned rights);
void memory_gate_destroy(MemoryGate *gate);

/*
 * These three are over on return. A range that leaves the memory gives
 * ERR_OUT_OF_BOUNDS. To clear is to write zeros.
 */
Status memory_gate_read(MemoryGate *gate, uint64_t offset, void *data,
                        size_t size);
Status memory_gate_write(MemoryGate *gate, uint64_t offset, const void *data,
                         size_t size);
Status memory_gate_clear(MemoryGate *gate, uint64_t offset, size_t size);

#endif
