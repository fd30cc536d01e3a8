/*
 * Virtual addresses on a core with its own MMU (thesis 5.7, 5.8.2, 5.11)
 *
 * The DTU has a TLB, which the VMA fills. A miss takes a transfer slot and is
 * posted to the VMA. The command that missed, here or at another DTU, waits
 * until it is told to try again. Slot 0 is kept for transfers that cannot
 * fault, so the VMA can reach the pager when all the others wait for that
 * pager.
 *
 *   FREE -> QUEUED -> POSTED -> ACCEPTED -> FREE
 *             ^          |         |
 *             +----------+---------+ the answer was out of date
 *
 * The VMA is not trusted. Its answer counts only as far as the kernel's grants
 * go. A DTU with an MMU of its own has mmu.c in the VMA's place.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/grants.h"
#include "internal.h"
#include "util/string.h"

#define PAGE LAYOUT_PAGE_SIZE

void dtu_read_table(Dtu *dtu, uint64_t frame, uint64_t index, void *entry,
                    size_t size)
{
    uint64_t address = frame * PAGE + index * size;

    if (frame != 0 && range_fits(address, size, dtu->memory_size)) {
        memcpy(entry, dtu->ops->view(dtu, address), size);
    }
}

unsigned dtu_granted_rights(Dtu *dtu, uint64_t frame)
{
    FrameGrant grant = { 0 };
    uint32_t leaf = 0;

    if (frame < dtu->memory_size / PAGE) {
        dtu_read_table(dtu, dtu->state.mmu.grants, frame / GRANTS_PER_LEAF,
                       &leaf, sizeof(leaf));
        dtu_read_table(dtu, leaf, frame % GRANTS_PER_LEAF, &grant,
                       sizeof(grant));
    }
    return (grant.readers ? RIGHT_READ : 0) | (grant.writers ? RIGHT_WRITE : 0);
}

DtuSlot *dtu_find_slot(DtuMmu *mmu, DtuSlotPhase phase)
{
    for (unsigned i = 0; i < DTU_TRANSFER_SLOTS; i++) {
        if (mmu->slots[i].phase == phase) {
            return &mmu->slots[i];
        }
    }
    return NULL;
}

bool dtu_miss_is_posted(Dtu *dtu)
{
    return dtu->is_paged && dtu_find_slot(&dtu->state.mmu, MISS_POSTED);
}

/* The request register holds one miss at a time. */
static void post_next_miss(Dtu *dtu)
{
    DtuMmu *mmu = &dtu->state.mmu;
    DtuSlot *slot = dtu_find_slot(mmu, MISS_QUEUED);
    uint64_t *request = &dtu->registers[DTU_SET_HELPER]->miss_request;

    if (dtu->has_mmu || dtu_miss_is_posted(dtu)) {
        return;
    }
    *request = 0;
    if (slot) {
        slot->phase = MISS_POSTED;
        slot->is_stale = false;
        *request = slot->request | (slot - mmu->slots) << MISS_SLOT_SHIFT;
        dtu_raise(dtu, 0);
    } else {
        dtu_lower_if_idle(dtu);
    }
}

void dtu_add_waiter(Dtu *dtu, unsigned waiter)
{
    DtuMmu *mmu = &dtu->state.mmu;

    if (waiter < DTU_FIRST_CONTEXT) {
        mmu->waiters[waiter / 64] |= 1ULL << waiter % 64;
    } else {
        mmu->relay_waits = true;
    }
}

/* If no slot is free, the waiter tries again when one is. */
static void report_miss(Dtu *dtu, uint64_t request, unsigned waiter)
{
    DtuMmu *mmu = &dtu->state.mmu;
    unsigned first = request & MISS_NO_FAULT ? 0 : 1;
    unsigned end = request & MISS_NO_FAULT ? 1 : DTU_TRANSFER_SLOTS;
    DtuSlot *free_slot = NULL;

    dtu_add_waiter(dtu, waiter);
    for (DtuSlot *slot = &mmu->slots[first]; slot < &mmu->slots[end]; slot++) {
        if (slot->phase == MISS_FREE) {
            free_slot = free_slot ?: slot;
        } else if (slot->request == request) {
            return;
        }
    }
    if (free_slot) {
        *free_slot = (DtuSlot){ .request = request, .phase = MISS_QUEUED };
        post_next_miss(dtu);
    }
}

static DtuTlbEntry *way_for(DtuMmu *mmu, uint64_t page)
{
    DtuTlbEntry *set = mmu->tlb[page % DTU_TLB_SETS];

    return &set[set[0].page != page];
}

static DtuTlbEntry *way_to_fill(DtuMmu *mmu, uint64_t page)
{
    mmu->tlb_parts |= 1ULL << (page % DTU_TLB_SETS / DTU_TLB_SETS_PER_PART);
    return way_for(mmu, page);
}

static DtuTlbEntry *look_up(DtuMmu *mmu, uint64_t page, unsigned right)
{
    DtuTlbEntry *entry = way_for(mmu, page);

    return entry->page == page && (entry->rights & right) ? entry : NULL;
}

static DtuTlbEntry *mark_used(DtuMmu *mmu, DtuTlbEntry *entry)
{
    DtuTlbEntry *front = mmu->tlb[entry->page % DTU_TLB_SETS];
    DtuTlbEntry used = *entry;

    *entry = *front;
    *front = used;
    return front;
}

static DtuTlbEntry *look_up_or_walk(Dtu *dtu, uint64_t page, unsigned right)
{
    DtuMmu *mmu = &dtu->state.mmu;
    DtuTlbEntry *entry = look_up(mmu, page, right);

    if (!entry && dtu->has_mmu && mmu->grants &&
        dtu_walk(dtu, page, way_to_fill(mmu, page))) {
        return look_up(mmu, page, right);
    }
    return entry;
}

Status dtu_translate(Dtu *dtu, DtuSpan *span, unsigned flags, unsigned waiter)
{
    DtuMmu *mmu = &dtu->state.mmu;
    uint64_t page = span->address / PAGE;
    uint64_t reach = PAGE - span->address % PAGE;
    DtuTlbEntry *first;
    const DtuTlbEntry *next;

    if (!dtu->is_paged || span->size == 0) {
        span->address = dtu->is_paged ? 0 : span->address;
        return ERR_NONE;
    }
    first = look_up_or_walk(dtu, page, miss_right(flags));
    if (!first) {
        if (!mmu->grants || (dtu->has_mmu && (flags & MISS_NO_FAULT))) {
            return ERR_BAD_LOCAL_ADDRESS;
        }
        report_miss(dtu, miss_request(span->address, flags), waiter);
        return ERR_BUSY;
    }
    first = mark_used(mmu, first);
    for (uint64_t i = 1; reach < span->size; i++, reach += PAGE) {
        next = look_up(mmu, page + i, miss_right(flags));
        if (!next || next->frame != first->frame + i) {
            span->size = reach;
        }
    }
    span->address = first->frame * PAGE + span->address % PAGE;
    return ERR_NONE;
}

static void resume_elements(Dtu *dtu, uint64_t failed)
{
    DtuMmu *mmu = &dtu->state.mmu;

    for (unsigned word = 0; word < LENGTH_OF(mmu->waiters); word++) {
        while (mmu->waiters[word]) {
            DtuPacket packet = {
                .type = DTU_PACKET_RESUME,
                .element = word * 64 + __builtin_ctzll(mmu->waiters[word]),
                .sender.element = dtu->element,
                .address = failed,
            };

            mmu->waiters[word] &= mmu->waiters[word] - 1;
            (void)dtu->ops->transmit(dtu, &packet);
        }
    }
}

void dtu_resume_waiters(Dtu *dtu, uint64_t failed)
{
    DtuMmu *mmu = &dtu->state.mmu;

    resume_elements(dtu, failed);
    if (mmu->relay_waits) {
        mmu->relay_waits = false;
        mmu->refused = failed;
        dtu_report(dtu, DTU_EVENT_TRANSLATED);
    }
}

/* The VPE leaves its PE. Others that wait for it try again, and are parked. */
void dtu_dismiss_waiters(Dtu *dtu)
{
    dtu->state.mmu.waiters[dtu->element / 64] &= ~(1ULL << dtu->element % 64);
    resume_elements(dtu, 0);
}

void dtu_accept_miss(Dtu *dtu)
{
    if (dtu_miss_is_posted(dtu)) {
        dtu_find_slot(&dtu->state.mmu, MISS_POSTED)->phase = MISS_ACCEPTED;
        post_next_miss(dtu);
    }
}

static void fill_tlb(Dtu *dtu, uint64_t page, uint64_t answer, uint32_t pages)
{
    uint64_t frame = (answer - LAYOUT_DRAM_WINDOW) / PAGE;

    for (uint64_t i = 0; i < min_u64(pages, MISS_MAX_PAGES); i++) {
        *way_to_fill(&dtu->state.mmu, page + i) = (DtuTlbEntry){
            .page = page + i,
            .frame = frame + i,
            .rights = answer & dtu_granted_rights(dtu, frame + i),
        };
    }
}

/*
 * An answer that the grants do not bear out is no failure: the kernel may be in
 * the middle of a change. The command misses again, and the VMA is asked again.
 */
void dtu_answer_miss(Dtu *dtu)
{
    const DtuRegisters *registers = dtu->registers[DTU_SET_HELPER];
    uint64_t answer = registers->miss_answer;
    DtuSlot *slot = &dtu->state.mmu.slots[miss_slot(answer)];

    if (slot->phase != MISS_POSTED && slot->phase != MISS_ACCEPTED) {
        return;
    }
    if (slot->is_stale) {
        slot->phase = MISS_QUEUED;
    } else {
        slot->phase = MISS_FREE;
        fill_tlb(dtu, slot->request / PAGE, answer, registers->miss_pages);
        dtu_resume_waiters(
            dtu, answer & miss_right(slot->request) ? 0 : slot->request);
    }
    post_next_miss(dtu);
}

/* A switch and a flush touch only what is in use, which is little. */
#define TLB_PART_SIZE (sizeof(DtuTlbEntry[DTU_TLB_SETS_PER_PART][2]))

static DtuTlbEntry *lowest_part(DtuMmu *mmu, uint64_t parts)
{
    return mmu->tlb[(size_t)__builtin_ctzll(parts) * DTU_TLB_SETS_PER_PART];
}

static void empty_tlb(DtuMmu *mmu)
{
    for (; mmu->tlb_parts; mmu->tlb_parts &= mmu->tlb_parts - 1) {
        memset(lowest_part(mmu, mmu->tlb_parts), 0, TLB_PART_SIZE);
    }
}

void dtu_move_mmu(DtuMmu *to, DtuMmu *from)
{
    empty_tlb(to);
    memcpy(to, from, offsetof(DtuMmu, tlb));
    for (uint64_t rest = from->tlb_parts; rest; rest &= rest - 1) {
        memcpy(lowest_part(to, rest), lowest_part(from, rest), TLB_PART_SIZE);
    }
    empty_tlb(from);
    memset(from, 0, offsetof(DtuMmu, tlb));
}

void dtu_flush(Dtu *dtu)
{
    DtuMmu *mmu = &dtu->state.mmu;

    if (dtu->is_paged) {
        empty_tlb(mmu);
        for (unsigned i = 0; i < DTU_TRANSFER_SLOTS; i++) {
            mmu->slots[i].is_stale = true;
        }
        dtu->ops->flush(dtu);
    }
}

void dtu_stop_translating(Dtu *dtu)
{
    DtuMmu *mmu = &dtu->state.mmu;

    if (mmu->grants) {
        mmu->grants = 0;
        dtu_flush(dtu);
        memset(mmu->slots, 0, sizeof(mmu->slots));
        post_next_miss(dtu);
        dtu_resume_waiters(dtu, 0);
    }
}
