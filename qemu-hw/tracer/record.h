/*
 * What the tracer writes: records, each followed by `data_size` bytes
 *
 * Only tools/skerry/tracing/ of the same build reads them, by this file's
 * DWARF.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TRACER_RECORD_H
#define TRACER_RECORD_H

#include <stdint.h>

#define RECORD_MAX_DATA 192

/* What `detail` and the data are */
typedef enum RecordType {
    RECORD_PE,      /* first of all, for each; its PeDescription */
    RECORD_MESSAGE, /* the MessageId at the peer; the payload's start */
    RECORD_REPLY,   /* the MessageId that it answers; the payload's start */
    RECORD_READ,    /* the address at the peer */
    RECORD_WRITE,
    RECORD_CLEAR,
    RECORD_ARRIVAL, /* the external command that has put the VPE on the PE */
    RECORD_DEPARTURE,
    RECORD_SPILL, /* the number of the bank */
    RECORD_FILL,
    RECORD_NOTE,   /* its kind; its four words */
    RECORD_COUNTS, /* RecordCounts, to be added to the earlier ones */
    RECORD_CLOCK,  /* the time that a seeded machine has skipped */
    RECORD_TRAP, /* the top of a stack core's data stack; its StackRegisters */

    /* These name a slot of the semaphore unit. */
    RECORD_UP,   /* `peer_vpe` is the one that it has woken */
    RECORD_DOWN, /* it has taken a unit, unless it was refused */
    RECORD_WAIT,
    RECORD_WITHDRAW,

    RECORD_COMMAND, /* the command word, without its flags */
} RecordType;

typedef enum RecordFlag {
    RECORD_FROM_CONTEXT = 1,
    RECORD_TO_CONTEXT = 2,
    RECORD_FROM_PRIVILEGED = 4,
    RECORD_TO_PRIVILEGED = 8,
    RECORD_FROM_HELPER = 16,
} RecordFlag;

/* For a context, the PE is the one that its VPE was on last. */
typedef struct Record {
    uint64_t time;
    uint64_t size;
    uint64_t detail;
    uint32_t vpe;
    uint32_t peer_vpe;
    uint16_t pe;
    uint16_t peer_pe;
    uint8_t type;
    uint8_t flags;
    uint8_t status;
    uint8_t data_size;
} Record;

/* Of one VPE on one PE */
typedef struct RecordCounts {
    uint64_t messages_sent;
    uint64_t messages_received;
    uint64_t bytes_sent;
    uint64_t bytes_received;
    uint64_t bytes_read;
    uint64_t bytes_written;
    uint64_t messages_to_privileged;
    uint64_t other_messages_of_helper;
    uint64_t saves;
    uint64_t instructions;
    uint64_t trapped_accesses;
    uint64_t logic_calls;
    uint64_t busy_time;
} RecordCounts;

#endif
