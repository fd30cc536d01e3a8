/*
 * The DTU's own MMU, for a CU that has none (thesis 5.8.1)
 *
 * A miss in the TLB goes to the page-table walker. If that finds no entry, the
 * miss takes a transfer slot as on a paged core, and the page-fault unit takes
 * it to the pager. That unit has the helper's command set, and makes one call
 * at a time.
 *
 *   FREE -> QUEUED -> ACCEPTED -> FREE
 *                call        reply
 *
 * The tables have x86's format, so the kernel needs only one. Like a core's
 * walker, this one heeds only tables that the VPE is granted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/accelerator.h"
#include "internal.h"
#include "util/string.h"
#include "util/x86.h"

#define PAGE LAYOUT_PAGE_SIZE
#define LEVELS 4
#define INDEX_BITS 9
#define FRAME_MASK 0x000ffffffffff000ULL

bool dtu_walk(Dtu *dtu, uint64_t page, DtuTlbEntry *found)
{
    const uint64_t needed = X86_PAGE_PRESENT | X86_PAGE_USER;
    uint64_t frame = dtu->state.start.page_table;
    unsigned rights = RIGHT_READ | RIGHT_WRITE;

    if (page >> LEVELS * INDEX_BITS) {
        return false;
    }
    for (unsigned level = LEVELS; level-- > 0;) {
        uint64_t entry = 0;

        if (dtu_granted_rights(dtu, frame) & RIGHT_READ) {
            dtu_read_table(dtu, frame,
                           (page >> level * INDEX_BITS) % (1U << INDEX_BITS),
                           &entry, sizeof(entry));
        }
        if ((entry & needed) != needed ||
            (entry & FRAME_MASK) < LAYOUT_DRAM_WINDOW) {
            return false;
        }
        rights &= entry & X86_PAGE_WRITABLE ? rights : RIGHT_READ;
        frame = ((entry & FRAME_MASK) - LAYOUT_DRAM_WINDOW) / PAGE;
    }
    *found =
        (DtuTlbEntry){ page, frame, rights & dtu_granted_rights(dtu, frame) };
    return true;
}

bool dtu_fault_unit_is_due(const Dtu *dtu)
{
    const DtuState *state = &dtu->state;

    if (!dtu->has_mmu || state->commands[DTU_SET_HELPER].phase != PHASE_IDLE ||
        state->supervision.switch_phase == SWITCH_VACATED) {
        return false;
    }
    for (unsigned i = 0; i < DTU_TRANSFER_SLOTS; i++) {
        if (state->mmu.slots[i].phase != MISS_FREE) {
            return true;
        }
    }
    return false;
}

static void call_pager(Dtu *dtu, DtuSlot *slot)
{
    DtuRegisters *registers = dtu->registers[DTU_SET_HELPER];

    slot->phase = MISS_ACCEPTED;
    dtu->state.mmu.fault = (PageFault){
        .operation = PAGER_OPERATION_FAULT,
        .access = miss_right(slot->request),
        .address = align_down(slot->request, PAGE),
    };
    registers->data_size = sizeof(PageFault);
    registers->reply_endpoint = EP_HELPER_REPLY;
    registers->wait_mask = endpoint_bit(EP_HELPER_REPLY);
    dtu_ring(dtu, DTU_SET_HELPER,
             DTU_CALL | EP_PAGER << DTU_ENDPOINT_SHIFT | DTU_NO_STALL);
}

static Status take_answer(Dtu *dtu)
{
    DtuRegisters *registers = dtu->registers[DTU_SET_HELPER];
    const ReceiveConfig *buffer =
        &dtu->state.endpoints[EP_HELPER_REPLY].config.receive;
    struct {
        MessageHeader header;
        uint32_t status;
    } reply;

    if (registers->status != ERR_NONE ||
        !dtu_buffer_find(dtu, registers->fetched, SLOT_HELD) ||
        buffer->slot_size < sizeof(reply)) {
        return ERR_SERVER_GONE;
    }
    memcpy(&reply,
           dtu->ops->view(dtu, dtu_buffer_base(dtu, buffer) +
                                   (registers->value - buffer->buffer)),
           sizeof(reply));
    dtu_buffer_free(dtu, registers->fetched);
    return reply.header.size >= sizeof(reply.status) ? reply.status
                                                     : ERR_BAD_ANSWER;
}

/* Those that wait try again, and walk the tables anew. */
static void end_fault(Dtu *dtu, DtuSlot *slot)
{
    Status status = take_answer(dtu);

    slot->phase = MISS_FREE;
    if (status != ERR_NONE) {
        dtu->registers[DTU_SET_HELPER]->miss_answer = status;
    }
    dtu_resume_waiters(dtu, status == ERR_NONE ? 0 : slot->request);
}

void dtu_run_fault_unit(Dtu *dtu)
{
    while (dtu_fault_unit_is_due(dtu)) {
        DtuSlot *asked = dtu_find_slot(&dtu->state.mmu, MISS_ACCEPTED);

        if (asked) {
            end_fault(dtu, asked);
        } else {
            call_pager(dtu, dtu_find_slot(&dtu->state.mmu, MISS_QUEUED));
        }
    }
}
