/*
 * The virtual-memory assistant of a paged core (thesis 5.8.2)
 *
 * It answers the DTU's misses from the page tables, and takes page faults, the
 * core's and the DTU's, to the pager. While it waits for the pager it goes on
 * answering, since its own message may miss; what would fault then is put off.
 * A command of the program that has missed just waits, in its own command set.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/syscall.h"
#include "helper.h"
#include "util/doorbell.h"
#include "util/macros.h"

#define PAGE LAYOUT_PAGE_SIZE
#define LEVELS 4
#define FRAME_MASK 0x000ffffffffff000ULL
#define USER_HALF_END (1ULL << 47)

/* Misses that wait for the pager, by their slot */
static uint64_t put_off[DTU_TRANSFER_SLOTS];

/* Each pass through the root's own slot shows the tables of one level more. */
static const uint64_t *entry_at(uint64_t address, unsigned level)
{
    for (unsigned i = 0; i <= level; i++) {
        address = (uint64_t)LAYOUT_PAGE_TABLES_SLOT << 39 | address >> 9;
    }
    return (const uint64_t *)align_down(address, sizeof(uint64_t));
}

/* Returns the page's entry if it shows DRAM and allows the access. */
static const uint64_t *walk(uint64_t request)
{
    const uint64_t *entry = NULL;

    if (request >= USER_HALF_END) {
        return NULL;
    }
    for (unsigned level = LEVELS; level-- > 0;) {
        entry = entry_at(request, level);
        if (!(*entry & X86_PAGE_PRESENT)) {
            return NULL;
        }
    }
    if ((*entry & FRAME_MASK) < LAYOUT_DRAM_WINDOW ||
        ((request & MISS_WRITE) && !(*entry & X86_PAGE_WRITABLE))) {
        return NULL;
    }
    return entry;
}

/* An answer covers the next pages too, as far as they go on alike. */
static void answer(uint64_t request, const uint64_t *entry)
{
    uint64_t most = min_u64(
        MISS_MAX_PAGES, X86_TABLE_ENTRIES - request / PAGE % X86_TABLE_ENTRIES);
    uint64_t value = entry ? *entry : 0;
    uint64_t pages = 0;

    while (value && pages < most && entry[pages] == value + pages * PAGE) {
        pages++;
    }
    REGISTERS->miss_pages = pages;
    REGISTERS->miss_answer = (value & FRAME_MASK) |
                             miss_slot(request) << MISS_SLOT_SHIFT |
                             (entry ? RIGHT_READ : 0) |
                             (value & X86_PAGE_WRITABLE ? RIGHT_WRITE : 0);
    doorbell_ring(REGISTERS, DTU_ANSWER_MISS | DTU_NO_STALL);
}

/* Interrupts are masked, so every loop that can go on and on comes by here. */
static uint64_t next_miss(void)
{
    rctmux_poll();
    return REGISTERS->miss_request;
}

static void answer_without_pager(void)
{
    uint64_t request;

    while ((request = next_miss())) {
        const uint64_t *entry = walk(request);

        if (entry || (request & MISS_NO_FAULT) ||
            !HELPER_PAGE->pager_endpoint) {
            answer(request, entry);
        } else {
            put_off[miss_slot(request)] = request;
            doorbell_ring(REGISTERS, DTU_ACCEPT_MISS | DTU_NO_STALL);
        }
    }
}

Status helper_run(DtuOpcode opcode, unsigned endpoint)
{
    doorbell_ring(REGISTERS,
                  opcode | endpoint << DTU_ENDPOINT_SHIFT | DTU_NO_FAULT);
    while (REGISTERS->status == ERR_BUSY) {
        answer_without_pager();
        doorbell_ring(REGISTERS, DTU_STALL);
    }
    return (Status)REGISTERS->status;
}

Status vma_call_pager(const void *request, size_t size)
{
    const MessageHeader *reply;

    REGISTERS->data_address = (uint64_t)request;
    REGISTERS->data_size = size;
    REGISTERS->reply_endpoint = EP_HELPER_REPLY;
    REGISTERS->wait_mask = 1U << EP_HELPER_REPLY;
    if (helper_run(DTU_CALL, (uint8_t)HELPER_PAGE->pager_endpoint) !=
        ERR_NONE) {
        return ERR_SERVER_GONE;
    }
    reply = (const MessageHeader *)REGISTERS->value;
    REGISTERS->release = REGISTERS->fetched;
    return reply->size >= sizeof(uint32_t) ? *(const uint32_t *)(reply + 1)
                                           : ERR_BAD_ANSWER;
}

Status vma_ask_pager(uint64_t address, unsigned access)
{
    PageFault fault = { PAGER_OPERATION_FAULT, access, address };

    return vma_call_pager(&fault, sizeof(fault));
}

static void resolve(uint64_t request, uint64_t instruction)
{
    uint64_t address = align_down(request, PAGE);
    bool is_write = request & MISS_WRITE;
    const uint64_t *entry;
    Status status = ERR_NONE;

    while (!(entry = walk(request)) && status == ERR_NONE) {
        status = vma_ask_pager(address, is_write ? RIGHT_WRITE : RIGHT_READ);
    }
    if (status == ERR_NO_MEMORY) {
        helper_report_fault(X86_VECTOR_PAGE_FAULT,
                            (is_write ? X86_FAULT_WRITE : 0) |
                                (uint64_t)status << FAULT_STATUS_SHIFT,
                            address, instruction);
    }
    answer(request, entry);
}

void vma_serve_misses(uint64_t instruction)
{
    unsigned slot = 0;

    answer_without_pager();
    while (slot < DTU_TRANSFER_SLOTS) {
        uint64_t request = put_off[slot];

        if (request) {
            put_off[slot] = 0;
            resolve(request, instruction);
            answer_without_pager();
        }
        slot = request ? 0 : slot + 1;
    }
}
