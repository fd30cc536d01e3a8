/*
 * Real DTUs on the host, with plain memory and a clock that the test winds
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_DTU_RIG_H
#define TESTS_UNIT_DTU_RIG_H

#include "abi/layout.h"
#include "qemu-hw/semaphores/unit.h"
#include "tests/unit/assertions.h"
#include "tests/unit/random.h"
#include "util/macros.h"

#define PAGE LAYOUT_PAGE_SIZE
#define READ_WRITE (RIGHT_READ | RIGHT_WRITE)

#define RIG_MAX_ELEMENTS 16

/* As a size: the element's memory is the test's own address space. */
#define RIG_HOST_MEMORY UINT64_MAX

typedef struct RigElement {
    Dtu dtu;
    uintptr_t memory;
    DtuRegisters registers[DTU_SETS];
    uint64_t alarm;
    unsigned changes; /* to its memory, by its own DTU */

    /* What the CU was told */
    CuStart start;
    bool running;
    bool stalled;
    bool interrupted;
    unsigned flushes;
    unsigned starts;
    unsigned wipes;
    bool counts_instructions;

    /* Instructions that it has counted, and the DTU has yet to collect */
    uint64_t executed;

    uint64_t core_register; /* zero after a start, and kept in a bank */

    /* What the CU says when it is asked how long it has run */
    uint64_t time_run;
    bool is_stubborn; /* it ignores a switch_request */
} RigElement;

typedef struct Rig {
    RigElement elements[RIG_MAX_ELEMENTS];
    unsigned count;

    /* Contexts and banks, whose memory is that of the last element */
    RigElement *contexts[DTU_ELEMENTS - DTU_FIRST_CONTEXT];
    SemaphoreUnit semaphores; /* absent until the test gives it slots */
    uint64_t now;
    bool lacks_counters;

    /* Each step takes this long, and moves at most this much (0: all). */
    uint64_t latency;
    uint64_t packet_size;

    /* If set, both are drawn from random_below() instead. */
    bool noisy;
} Rig;

extern Rig rig;

/* Takes away all elements, and seeds random_below(). */
void rig_reset(uint64_t seed);
RigElement *rig_add(uint64_t memory, unsigned endpoints, unsigned headers);

/* Makes an element that was added without memory a paged core. */
void rig_make_paged(RigElement *element, const RigElement *dram);
void rig_give_banks(RigElement *element, unsigned banks);

/* An element, a context or a bank; NULL for any other number */
RigElement *rig_find(unsigned element);
RigElement *rig_bank(const RigElement *pe, unsigned bank);

/* That by which rig_find() finds it */
unsigned rig_number(const RigElement *element);

/* Just those commands that believe so stand in a line of the semaphore unit. */
void rig_check_semaphores(void);

/* Moves the clock to the next alarm and rings it. False if there is none. */
bool rig_tick(void);
uint64_t rig_next_alarm(void);

static inline void *rig_at(const RigElement *element, uint64_t address)
{
    return (void *)(element->memory + element->dtu.base + address);
}

/* Both return the status; rig_run() waits for it, unless asleep or parked. */
Status rig_ring(RigElement *element, DtuSet set, unsigned word,
                unsigned endpoint);
Status rig_run(RigElement *element, DtuSet set, DtuOpcode opcode,
               unsigned endpoint);

#endif
