/*
 * Rings in the scratchpad of a spare PE
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/pipe/spare.h"

#include "abi/layout.h"
#include "servers/pipe/ring.h"
#include "skerry/capability.h"
#include "skerry/syscall.h"

/* They are charged to no client, so there are few. */
#define MAX_RINGS 32

static MemoryGate scratchpad;
static unsigned ring_count;
static Selector rings[MAX_RINGS]; /* zero for one that is free */

Status spare_start(void)
{
    static const char name[] = "pipe-rings";
    VpeInfo info;
    SyscallData data = { .request = name,
                         .request_size = sizeof(name) - 1,
                         .reply = &info,
                         .reply_capacity = sizeof(info) };
    Selector vpe;

    TRY(selector_allocate(2, &vpe));
    scratchpad.selector = vpe + 1;
    TRY(SYSCALL_WITH(create_vpe, &data, .destination = vpe,
                     .memory_destination = scratchpad.selector,
                     .quota = SEL_QUOTA, .kinds = 1U << PE_SPM, .group = PE_ANY,
                     .pe = PE_ANY));
    ring_count =
        min_u64((info.memory_size - LAYOUT_PROGRAM) / RING_SIZE, MAX_RINGS);
    return ERR_NONE;
}

/* The index, or ring_count */
static unsigned spare_find(Selector selector)
{
    unsigned index = 0;

    while (index < ring_count && rings[index] != selector) {
        index++;
    }
    return index;
}

/* A window shows the whole ring, so the last pipe's data has to go. */
bool spare_take(MemoryGate *ring)
{
    unsigned index = spare_find(0);
    uint64_t address = LAYOUT_PROGRAM + index * RING_SIZE;

    if (index == ring_count ||
        memory_gate_clear(&scratchpad, address, RING_SIZE) != ERR_NONE ||
        memory_gate_derive(ring, &scratchpad, address, RING_SIZE,
                           RIGHT_READ | RIGHT_WRITE) != ERR_NONE) {
        return false;
    }
    rings[index] = ring->selector;
    return true;
}

bool spare_release(MemoryGate *ring)
{
    unsigned index = spare_find(ring->selector);

    if (index == ring_count) {
        return false;
    }
    memory_gate_destroy(ring);
    rings[index] = 0;
    return true;
}
