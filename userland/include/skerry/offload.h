/*
 * Jobs for request accelerators (thesis 6.5.3)
 *
 * An Offload is a VPE on an accelerator, with an address space of its own. It
 * does one job at a time: plan it, give each of its areas memory, and run it.
 * A failure ends only the job, and the next plan begins another.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_OFFLOAD_H
#define SKERRY_OFFLOAD_H

#include "abi/accelerator.h"
#include "skerry/pager.h"
#include "skerry/request.h"

/* The library maps from here upwards. All below is the caller's to map. */
#define OFFLOAD_FIRST_ADDRESS (UINT64_C(1) << 40)

typedef struct Offload {
    Vpe vpe;            /* `memory` reads and writes the space */
    AddressSpace space; /* for skerry/pager.h */

    /* The last reply. After any failure of a job, `message` says why. */
    JobReply job;

    Request request; /* of offload_start, for request_wait_any */

    /* The library's */
    ReceiveGate requests;
    SendGate gate;
    uint64_t next_address;
} Offload;

/*
 * `name` is that of a group of the board. ERR_NO_ACCELERATOR and
 * ERR_WRONG_ACCELERATOR concern it, and ERR_NO_SERVICE says that the caller has
 * no pager. If all PEs of the group are in use, it shares one.
 */
Status offload_open(Offload *offload, const char *name);

/* Ends a job that is under way, and releases all mappings. */
void offload_close(Offload *offload);

/*
 * These two map at the next free address, which they return. The first shares
 * the start of a regular file, which must be open for `rights` and not shorter
 * than `size`. The second gives zeros, which can be read and written.
 */
Status offload_map_file(Offload *offload, int fd, uint64_t size,
                        unsigned rights, uint64_t *address);
Status offload_map_memory(Offload *offload, uint64_t size, uint64_t *address);

/*
 * Begins a job with inputs of these sizes in bytes. Then job.sizes has those of
 * the inputs and the outputs. `options` is NULL, or a list of "NAME=VALUE" that
 * ends with NULL (ERR_ARGUMENTS_TOO_LONG beyond JOB_OPTIONS_SIZE).
 */
Status offload_plan(Offload *offload, const char *const options[],
                    const uint64_t sizes[], size_t inputs);

/*
 * Does the rest of the job, with one message for each `batch` steps, or for
 * JOB_ALL_STEPS. `areas` has the addresses of the inputs, then of the outputs.
 * ERR_JOB_FAILED is the logic's refusal, ERR_OUT_OF_BOUNDS an access beyond an
 * area, and an address that the pager refuses gives the pager's status.
 */
Status offload_run(Offload *offload, const uint64_t areas[], uint64_t batch);

/*
 * One such message, beside which the caller can do other work. The Offload must
 * not move until the wait. Then job.is_done says whether any steps are left.
 */
Status offload_start(Offload *offload, const uint64_t areas[], uint64_t batch);
Status offload_wait(Offload *offload);

#endif
