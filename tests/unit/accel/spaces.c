/*
 * Request accelerators with page tables, grants and a pager
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "spaces.h"
#include "abi/grants.h"
#include "util/x86.h"

#define ROOT_LEVEL 3
#define INDEX_BITS 9

_Static_assert(DRAM_FRAMES <= GRANTS_PER_LEAF, "one leaf has all grants");

static uint64_t entry_for(uint64_t frame, unsigned rights)
{
    return (LAYOUT_DRAM_WINDOW + frame * PAGE) | X86_PAGE_PRESENT |
           X86_PAGE_USER | (rights & RIGHT_WRITE ? X86_PAGE_WRITABLE : 0);
}

void space_grant(Space *space, uint64_t frame, unsigned rights)
{
    FrameGrant *leaf = frame_at(space->guest->start.grants + 1);

    leaf[frame] = (FrameGrant){ rights & RIGHT_READ, rights & RIGHT_WRITE };
}

static uint64_t table_create(Space *space)
{
    uint64_t frame = frames_allocate(1);

    space_grant(space, frame, RIGHT_READ);
    return frame;
}

uint64_t *space_entry(Space *space, uint64_t address, unsigned level)
{
    uint64_t table = space->guest->start.page_table;

    for (unsigned at = ROOT_LEVEL;; at--) {
        uint64_t *entry = (uint64_t *)frame_at(table) +
                          (address / PAGE >> at * INDEX_BITS) % (PAGE / 8);

        if (at == level) {
            return entry;
        }
        if (!*entry) {
            *entry = entry_for(table_create(space), READ_WRITE);
        }
        table = (*entry - LAYOUT_DRAM_WINDOW) / PAGE;
    }
}

void space_map(Space *space, uint64_t address, uint64_t frame, unsigned rights)
{
    space_grant(space, frame, rights);
    *space_entry(space, address, 0) = entry_for(frame, rights);
}

static void serve_fault(Service *service, const void *message, size_t size)
{
    Space *space = CONTAINER_OF(service, Space, pager);
    uint32_t status = ERR_NOT_MAPPED;
    uint64_t page;

    assert_int_equal(size, sizeof(space->fault));
    memcpy(&space->fault, message, size);
    space->faults++;
    page = (space->fault.address - PAGED) / PAGE;
    if (page < PAGED_PAGES) {
        space_map(space, space->fault.address, space->frames + page,
                  space->fault.access | RIGHT_READ);
        status = ERR_NONE;
    }
    service_reply(service, &status, sizeof(status));
}

static uint64_t pin(Space *space, uint64_t address)
{
    uint64_t frame = frames_allocate(1);

    space_map(space, address, frame, READ_WRITE);
    return frame;
}

static void add_buffer(Space *space, unsigned endpoint, uint64_t address)
{
    guest_receive(space->guest, endpoint,
                  (ReceiveConfig){ address, 1, SYSCALL_SLOT_SIZE, 0,
                                   pin(space, address) });
}

void space_create(Space *space, Pe *pe)
{
    Guest *guest = guest_create(pe);

    *space = (Space){
        .guest = guest,
        .frames = frames_allocate(PAGED_PAGES),
        .pager.serve = serve_fault,
    };
    guest->start.grants = frames_allocate(2);
    *(uint32_t *)frame_at(guest->start.grants) = guest->start.grants + 1;
    guest->start.page_table = table_create(space);
    pin(space, JOB_OUTBOX);
    add_buffer(space, EP_REPLY, LAYOUT_REPLIES);
    add_buffer(space, EP_HELPER_REPLY, LAYOUT_HELPER_REPLIES);
    add_buffer(space, EP_REQUESTS, LAYOUT_BUFFERS);
    guest_connect(guest, EP_PAGER, &space->pager);
}
