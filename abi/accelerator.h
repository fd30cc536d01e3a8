/*
 * The two accelerator support modules, as software sees them (thesis 6.5, 6.6)
 *
 * An accelerator runs no software. Its creator sets it up and starts it like
 * any VPE, and it ends with the exit call.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_ACCELERATOR_H
#define ABI_ACCELERATOR_H

#include "abi/layout.h"
#include "abi/syscall.h"

#define ACCELERATOR_MESSAGE_SIZE 192 /* of a failure's text, with its zero */

/* The SASM has three ports, numbered like a program's standard streams. */
typedef enum StreamPort {
    PORT_INPUT,
    PORT_OUTPUT,
    PORT_ERROR,
    STREAM_PORTS,
} StreamPort;

enum {
    EP_REQUESTS = EP_FIRST_FREE, /* from a client, or from the neighbour */
    EP_PORT_SEND,                /* plus the port's number */
    EP_PORT_MEMORY = EP_PORT_SEND + STREAM_PORTS,
    EP_PAGER = ACCELERATOR_ENDPOINTS - 1, /* for the DTU's page-fault unit */
};

/* Stream accelerators */

/*
 * The scratchpad. From STREAM_BUFFERS on, one half is for the input and the
 * other for the output.
 */
#define STREAM_REPLIES 0x0
#define STREAM_REPLY_SLOTS 4
#define STREAM_REQUESTS 0x800 /* the buffer of EP_REQUESTS */
#define STREAM_REQUEST_SLOTS 2
#define STREAM_REQUEST_SLOT_SIZE 64
#define STREAM_OUTBOX 0x900
#define STREAM_COMPLAINT 0xa00
#define STREAM_SETUP 0x1000
#define STREAM_BUFFERS 0x2000

static inline uint64_t stream_buffer_size(uint64_t scratchpad)
{
    return (scratchpad - STREAM_BUFFERS) / 2;
}

typedef enum PortMode {
    PORT_NULL, /* gives nothing, and takes all */
    PORT_FILE, /* handle 0 and endpoint 0 of a session of the file protocol */

    /*
     * The writer is a client of the reader, whose input buffer is the window
     * (thesis 6.6.2). CLOSE ends the stream. A POLL is never answered, so that
     * the writer learns of the reader's end.
     */
    PORT_NEIGHBOUR,
    PORT_ZEROS,    /* an input only */
    PORT_ASSISTED, /* an input, in place of both: see AssistRequest */
} PortMode;

#define STREAM_MAX_CALLS 9
#define STREAM_OPTIONS_SIZE 3072

typedef struct StreamCall {
    uint64_t size;
    uint64_t words[7];
} StreamCall;

/*
 * The SASM first sends `calls` to the kernel, without knowing what they mean.
 * So its channels are its own, and outlive its creator. Options are strings,
 * each with its zero, up to an empty one.
 */
typedef struct StreamSetup {
    char name[VPE_NAME_SIZE]; /* for its messages */
    uint8_t modes[STREAM_PORTS];
    uint8_t reserved;
    uint32_t call_count;
    StreamCall calls[STREAM_MAX_CALLS];
    char options[STREAM_OPTIONS_SIZE];
} StreamSetup;
_Static_assert(sizeof(StreamSetup) <= STREAM_BUFFERS - STREAM_SETUP,
               "the scratchpad has room for it");

/*
 * The assisted variant of thesis 6.7.3. Software fills the input buffer, has
 * the logic called once, and empties the output buffer. No input means its end.
 * A request after that, or another one than `again` wants, ends the VPE.
 */
typedef struct AssistRequest {
    uint64_t size;
} AssistRequest;

typedef struct AssistReply {
    uint64_t size;
    uint64_t again; /* the logic wants the same request once more */
} AssistReply;

/* Request accelerators */

/* Where the RASM puts together what it sends, in its pinned memory */
#define JOB_OUTBOX LAYOUT_BOOT_INFO

#define JOB_MAX_AREAS 8
#define JOB_OPTIONS_SIZE 256
#define JOB_ALL_STEPS 0

typedef enum JobOperation {
    JOB_PLAN = 1, /* begins a job; `areas` has the sizes of the inputs */
    JOB_RUN,      /* goes on with it; `areas` has the addresses of all */
} JobOperation;

typedef struct JobRequest {
    uint32_t operation;
    uint32_t inputs; /* PLAN */
    uint64_t batch;  /* RUN: the most steps before the reply */
    uint64_t areas[JOB_MAX_AREAS];
    char options[JOB_OPTIONS_SIZE]; /* PLAN; as in a StreamSetup */
} JobRequest;
_Static_assert(sizeof(JobRequest) == 336, "JobRequest has no padding");

/* A failure ends the job, and not the VPE. That ends with its EP_REQUESTS. */
typedef struct JobReply {
    uint32_t status;
    uint8_t inputs; /* that the logic has, whatever the status */
    uint8_t outputs;
    uint16_t is_done;
    uint64_t steps;                         /* of the job so far */
    uint64_t sizes[JOB_MAX_AREAS];          /* of the inputs and the outputs */
    char message[ACCELERATOR_MESSAGE_SIZE]; /* with any status but ERR_NONE */
} JobReply;
_Static_assert(sizeof(JobReply) == 272, "JobReply has no padding");

#endif
