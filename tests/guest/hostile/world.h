/*
 * Running any code in any ring, under tables of the attacker's own
 *
 * Nearly every address there leads somewhere: to a sandbox, to a doorbell, to
 * another's frame or to nothing. Any exception or interrupt ends the code and
 * puts the helper's tables back. Code that prevents this costs the VPE's life.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_HOSTILE_WORLD_H
#define TESTS_GUEST_HOSTILE_WORLD_H

/* What the first pages are. This repeats every 2 MiB, with exceptions. */
#define AT_FIRST 0x0000 /* the sandbox's first page, also at the very top */
#define AT_THIRD 0x1000 /* its third */
#define AT_NOTHING 0x2000
#define AT_LAST 0x3000
#define AT_FOREIGN 0x4000 /* on a paged core, a frame that is not granted */
#define AT_DOORBELL 0x5000
#define AT_ABSENT 0x7000
#define AT_CODE 0x8000 /* the page after it is what Trial.next_page says */

/* The page tables of these lie in a doorbell, in nothing, and so on. */
#define UNDER_DOORBELL 0x1000000
#define UNDER_NOTHING 0x1200000
#define UNDER_FOREIGN 0x1400000
#define UNDER_CONSTANT 0x1600000 /* its first page is the DTU's registers */
#define UNDER_SANDBOX 0x1800000

/* All physical addresses */
#define ALL_MEMORY 0x8000000000

#define WORLD_DATA 0x10
#define WORLD_USER_DATA 0x1b
#define WORLD_TASK 0x28
#define WORLD_SEGMENTS 32

/* Offsets in the Crossing */
#define CROSSING_ROOT 168
#define CROSSING_SEGMENTS 176
#define CROSSING_GATES 186
#define CROSSING_STACK 200

#define WORLD_STUBS 34 /* the last is for all further vectors */
#define WORLD_STUB_SIZE 8

#ifndef __ASSEMBLER__

#include "tests/guest/assembly.h"
#include "tests/guest/hostile/siege.h"

/* The most that the board may have */
#define DRAM_SIZE (512UL << 20)
#define SCRATCHPAD_SIZE (16UL << 20)

#define SANDBOX_PAGES 4

enum {
    RAX = 0,
    RDX = 2,
    RBX = 3,
    RSI = 6,
};

/* Code segments */
typedef enum Mode {
    RING0_64 = 0x08,
    RING3_64 = 0x23,
    RING0_32 = 0x38,
    RING0_16 = 0x40,
    RING3_32 = 0x4b,
    RING3_16 = 0x53,
} Mode;

typedef struct Trial {
    const void *code;
    size_t size;
    size_t offset;      /* in the page of code */
    uint64_t next_page; /* like the one at this address */
    bool is_at_edge; /* its page is the last before `edge`, and not AT_CODE */
    uint64_t edge;
    Mode mode;
    uint64_t flags;
    uint64_t registers[GENERAL_REGISTERS]; /* RAX comes back */
    uint64_t time_limit;                   /* for the DTU's timer */
    const FloatState *floats;
} Trial;

#define TRIAL(name)                        \
    ((Trial){ .code = (name),              \
              .size = name##_end - (name), \
              .mode = RING0_64,            \
              .registers[RSP] = AT_LAST + PAGE / 2 })

/* Returns the vector that has ended it. The code is followed by INT3. */
unsigned world_run(Trial *trial);
#define REACHED_END 3

uint8_t (*world_sandbox(void))[PAGE];

/* For an entry of a page table that ring 3 may use */
uint64_t world_entry_for(const void *page);

/* As the core sees it: often near the caller's own, as others' frames are */
uint64_t world_random_frame(void);

/* A segment or a gate that is often good enough to be used */
uint64_t random_descriptor(uint32_t base);

#endif
#endif
