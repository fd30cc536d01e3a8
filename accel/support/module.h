/*
 * What the files of the support modules offer to each other
 *
 * A transition starts one DTU command at most. The next one takes its result.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SUPPORT_MODULE_H
#define SUPPORT_MODULE_H

#include "abi/file.h"
#include "accelerator.h"
#include "state.h"
#include "util/macros.h"

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

/* module.c: what both have */

static inline ModuleState *state_of(const Accelerator *accelerator)
{
    return (ModuleState *)accelerator->dtu->state.cu;
}

static inline DtuRegisters *registers_of(const Accelerator *accelerator)
{
    return accelerator->dtu->registers[DTU_SET_PROGRAM];
}

void module_ring(Accelerator *accelerator, DtuOpcode opcode, unsigned endpoint);
void module_sleep(Accelerator *accelerator, uint64_t endpoints);

/* The reply comes to EP_REPLY, with the endpoint's number as its label. */
void module_send(Accelerator *accelerator, unsigned endpoint, const void *data,
                 size_t size);
void module_reply(Accelerator *accelerator, MessageId message, const void *data,
                  size_t size);

/* Sends the system call that ends the VPE, and does nothing from then on. */
void module_exit(Accelerator *accelerator, const void *call, size_t size);

/* Of the message that was fetched. False unless its payload has that size. */
bool module_read_message(Accelerator *accelerator, void *payload, size_t size);

/* Gives a new state its options. After false, `error` says what is wrong. */
bool module_begin(Accelerator *accelerator, char *options, size_t size,
                  char error[ACCELERATOR_MESSAGE_SIZE]);

/* sasm.c */

static inline Sasm *sasm_of(const Accelerator *accelerator)
{
    return &state_of(accelerator)->sasm;
}

uint64_t sasm_advance(Accelerator *accelerator);
void sasm_take_result(Accelerator *accelerator, DtuOpcode command,
                      Status status);

/* The first of these counts. */
void sasm_end(Accelerator *accelerator, SasmOutcome outcome);
PRINTF_LIKE(2)
void sasm_fail(Accelerator *accelerator, const char *format, ...);

/*
 * sasm-port.c: the file protocol. The first four take one step towards their
 * goal, or return true if that is reached.
 */

/* The window is used up, or the input buffer is full. */
bool port_read(Accelerator *accelerator);
/* Nothing is outgoing any more. */
bool port_write(Accelerator *accelerator, StreamPort number);
/* All that was written is on its way. */
bool port_flush(Accelerator *accelerator, StreamPort number);
/* The other side has all of it, and for a neighbour the end, if `is_whole`. */
bool port_close(Accelerator *accelerator, StreamPort number, bool is_whole);

void port_await_input(Accelerator *accelerator);
void port_watch_neighbour(Accelerator *accelerator);

/* Returns whether it has answered the neighbour's request. */
bool port_serve_neighbour(Accelerator *accelerator);

void port_take_result(Accelerator *accelerator, DtuOpcode command,
                      Status status);

/* rasm.c */

uint64_t rasm_advance(Accelerator *accelerator);
void rasm_take_result(Accelerator *accelerator, DtuOpcode command,
                      Status status);

/* rasm-memory.c */

typedef enum StepEnd {
    STEP_COMPLETE,
    STEP_FAULTED, /* at the Rasm's fault_address; it is undone */
    STEP_OUT_OF_BOUNDS,
    STEP_FAILED,
} StepEnd;

typedef struct StepResult {
    StepEnd end;
    uint64_t accesses;
    char error[ACCELERATOR_MESSAGE_SIZE]; /* for the last two ends */
} StepResult;

/* Calls the logic once, so that all of the step takes effect or nothing. */
void rasm_step(Accelerator *accelerator, StepResult *result);

#endif
