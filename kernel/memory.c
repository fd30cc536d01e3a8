/*
 * DRAM, and memory gates (thesis 3.5.5)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/layout.h"
#include "call.h"
#include "cap.h"
#include "memory.h"
#include "quota.h"
#include "util/string.h"

#define PAGE LAYOUT_PAGE_SIZE
#define WORD_BITS 64

static struct {
    Address address;
    uint64_t all_pages;
    uint64_t pages; /* those before the swap area */
    uint64_t pages_in_use;
    uint64_t lowest_free; /* no page below it is free */
    uint64_t taken[BOOT_MAX_DRAM / PAGE / WORD_BITS];
} dram;

void memory_init(unsigned dram_element, uint64_t size, uint64_t swap)
{
    dram.address = (Address){ dram_element, VPE_ID_NONE };
    dram.pages = (size - swap) / PAGE;
    dram.all_pages = size / PAGE;
    dram.pages_in_use = 0;
    dram.lowest_free = 0;
    dtu_attach_dram(dram_element, size);
    memset(dram.taken, 0, align_up(dram.pages, WORD_BITS) / 8);
}

Address memory_dram(void)
{
    return dram.address;
}

uint64_t memory_size(void)
{
    return dram.pages * PAGE;
}

uint64_t memory_size_with_swap(void)
{
    return dram.all_pages * PAGE;
}

uint64_t memory_in_use(void)
{
    return dram.pages_in_use * PAGE;
}

/* The first page from `page` on that is taken, or free; `end` if none is. */
static uint64_t find_page(uint64_t page, uint64_t end, bool taken)
{
    while (page < end) {
        uint64_t word = dram.taken[page / WORD_BITS];
        uint64_t rest = (taken ? word : ~word) >> page % WORD_BITS;

        if (rest) {
            return min_u64(page + __builtin_ctzll(rest), end);
        }
        page = align_down(page, WORD_BITS) + WORD_BITS;
    }
    return end;
}

static void flip_pages(uint64_t page, uint64_t count)
{
    while (count > 0) {
        uint64_t bits = min_u64(count, WORD_BITS - page % WORD_BITS);

        dram.taken[page / WORD_BITS] ^= UINT64_MAX >> (WORD_BITS - bits)
                                                          << page % WORD_BITS;
        page += bits;
        count -= bits;
    }
}

Status memory_find(Frames *frames)
{
    uint64_t page = dram.lowest_free;

    while (range_fits(page, frames->count, dram.pages)) {
        uint64_t obstacle = find_page(page, page + frames->count, true);

        if (obstacle == page + frames->count) {
            frames->first = page;
            return ERR_NONE;
        }
        page = find_page(obstacle, dram.pages, false);
    }
    return ERR_NO_MEMORY;
}

void memory_take(Quota *quota, Frames frames)
{
    quota_charge(quota, (Resources){ .memory = frames.count * PAGE });
    flip_pages(frames.first, frames.count);
    dram.pages_in_use += frames.count;
    dram.lowest_free = find_page(dram.lowest_free, dram.pages, false);
}

void memory_return(Quota *quota, Frames frames)
{
    uint64_t size = frames.count * PAGE;

    dtu_clear(dram.address, frames.first * PAGE, size);
    quota_refund(quota, (Resources){ .memory = size });
    flip_pages(frames.first, frames.count);
    dram.pages_in_use -= frames.count;
    dram.lowest_free = min_u64(dram.lowest_free, frames.first);
}

uint32_t memory_take_page(Quota *quota)
{
    Frames page = { dram.lowest_free, 1 };

    memory_take(quota, page);
    return page.first;
}

Frames memory_frames(uint64_t base, uint64_t size)
{
    return (Frames){ base / PAGE, align_up(size, PAGE) / PAGE };
}

Cap *memory_create(Vpe *holder, Selector selector, unsigned rights,
                   uint64_t base, uint64_t size)
{
    Cap *cap = cap_create_root(holder, selector, CAP_MEMORY, rights, NULL);

    cap->memory = (MemoryRange){ dram.address, base, size };
    return cap;
}

void memory_destroy(const Cap *root)
{
    memory_return(root->holder->quota,
                  memory_frames(root->memory.base, root->memory.size));
}

Status sys_create_memory(Call *call, const CreateMemoryCall *arguments)
{
    Resources cost = { 0 };
    Frames frames;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_range(call, &arguments->size, 1, INT64_MAX));
    TRY(decode_rights(call, &arguments->rights, RIGHTS_ALL));
    cost.memory = align_up(arguments->size, PAGE);
    TRY(refuse(call, &arguments->size, quota_check(call->caller->quota, cost)));
    frames = memory_frames(0, arguments->size);
    TRY(refuse(call, &arguments->size, memory_find(&frames)));

    memory_take(call->caller->quota, frames);
    memory_create(call->caller, arguments->destination,
                  arguments->rights & MEMORY_RIGHTS, frames.first * PAGE,
                  arguments->size);
    return ERR_NONE;
}

Status decode_memory_part(Call *call, const Cap *memory, const uint64_t *offset,
                          const uint64_t *size, const uint64_t *rights,
                          MemoryRange *part)
{
    if (*offset >= memory->memory.size) {
        return refuse(call, offset, ERR_OUT_OF_BOUNDS);
    }
    TRY(decode_range(call, size, 1, UINT64_MAX));
    if (!range_fits(*offset, *size, memory->memory.size)) {
        return refuse(call, size, ERR_OUT_OF_BOUNDS);
    }
    TRY(decode_rights(call, rights, memory->rights));
    *part = (MemoryRange){ memory->memory.owner, memory->memory.base + *offset,
                           *size };
    return ERR_NONE;
}

Status sys_derive_memory(Call *call, const DeriveMemoryCall *arguments)
{
    MemoryRange part;
    Cap *parent;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_cap(call, &arguments->memory, CAP_MEMORY, 0, &parent));
    TRY(decode_memory_part(call, parent, &arguments->offset, &arguments->size,
                           &arguments->rights, &part));

    cap_copy(parent, call->caller, arguments->destination, arguments->rights)
        ->memory = part;
    return ERR_NONE;
}
