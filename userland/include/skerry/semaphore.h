/*
 * Semaphores between VPEs, binary or counting
 *
 * A Semaphore is a plain value that may be copied. For a capability that is
 * already there, (Semaphore){ .selector = selector } is all it takes. It is
 * delegated and revoked like any other, with RIGHT_UP, RIGHT_DOWN or both.
 *
 * The functions behave alike whether the hardware unit holds the semaphore or
 * the kernel. One in the unit shares the endpoints with send and memory gates,
 * and has their errors (skerry/gate.h). A function that fails has neither added
 * a unit nor taken one.
 *
 * A program that makes the system calls itself has to keep a slot for the
 * Notice. One that comes before the reply to a withdrawal means that the down
 * succeeded.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_SEMAPHORE_H
#define SKERRY_SEMAPHORE_H

#include <stdbool.h>

#include "abi/syscall.h"
#include "skerry/clock.h"

typedef struct Semaphore {
    Selector selector;

    /* The library's guesses */
    uint8_t endpoint;
    bool is_in_unit;
} Semaphore;

/* A binary one has the maximum 1. */
Status semaphore_create(Semaphore *semaphore, uint32_t value, uint32_t maximum);

/* Revokes it, along with its copies. Their waits end with ERR_REVOKED. */
void semaphore_destroy(Semaphore *semaphore);

/*
 * Gives a unit to whoever has waited longest, or else adds it to the value. At
 * the maximum it fails with ERR_SEMAPHORE_FULL.
 */
Status semaphore_up(Semaphore *semaphore);

/*
 * Takes a unit, and waits in line if there is none. It may end with
 * ERR_TIMED_OUT or ERR_INTERRUPTED, and has lost its place then. The handler of
 * a signal that has interrupted it has run when it returns.
 */
Status semaphore_down(Semaphore *semaphore, uint64_t time_limit);

/* Takes a unit if there is one, and else fails with ERR_WOULD_BLOCK. */
Status semaphore_try_down(Semaphore *semaphore);

/* Asks the kernel for its state. Others may change that at any time. */
Status semaphore_inspect(const Semaphore *semaphore, SemaphoreInfo *info);

#endif
