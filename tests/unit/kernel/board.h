/*
 * The board that the kernel boots on: its PEs, its DRAM and its modules
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_KERNEL_BOARD_H
#define TESTS_UNIT_KERNEL_BOARD_H

#include "tests/unit/dtu/rig.h"

#define CORES 8
#define PAGED_CORES 2
#define FIRST_PAGED (CORES + 2)
#define CORE_ENDPOINTS 16
#define CORE_HEADERS 64

/* The modules take so much that no address of a free frame fits 32 bits. */
#define MODULES_SIZE (4ULL << 30)
#define DRAM_SIZE (MODULES_SIZE + (8U << 20))

/* Init holds the two boot modules; this is the first selector free anywhere. */
#define SEL 16

/* A core, with whichever VPE it has at the time */
typedef RigElement Core;

extern Core *init;

/* Any seed but 0 makes the DTUs take their time. */
void machine_boot(uint64_t seed);

/*
 * The scratchpad cores form three groups: init's, the last, and those between.
 * With swap, each can have so many VPEs.
 */
#define SWAP_PLACES 24
#define SWAP_SIZE (3ULL * SWAP_PLACES * LAYOUT_MIN_SCRATCHPAD)

/* How a board differs from the usual one, where these are not zero */
typedef struct Board {
    uint64_t seed;
    uint64_t swap;
    uint64_t extra_dram;  /* which machine_settle cannot check the grants of */
    uint64_t flat_memory; /* of a paged core */
    unsigned headers;     /* of a scratchpad core */
    unsigned banks;       /* of each user core */
    unsigned streams;     /* accelerators, which run nothing */
    unsigned semaphores;  /* the slots of the unit */

    /*
     * Crowded sooner: PEs 2 and 3 are a group, and so are the paged cores. An
     * accelerator of each kind comes last, with as much memory as a core.
     */
    bool is_varied;
} Board;

void machine_boot_board(const Board *board);

int machine_set_up(void **state);
#define TEST(name) cmocka_unit_test_setup(name, machine_set_up)

#endif
