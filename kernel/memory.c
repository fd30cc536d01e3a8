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
#include "util/bitmap.h"
#include "util/string.h"

#define PAGE LAYOUT_PAGE_SIZE

/* Of the sizes that have a Hint: powers of two, and others asked for lately */
#define ORDERS 7
#define RECENT_SIZES 4

/* No `count` free pages in a row begin below `lowest`. */
typedef struct Hint {
    uint32_t count;
    uint32_t lowest;
} Hint;

Address memory_dram_address;

static struct {
    uint64_t all_pages;
    uint64_t pages; /* those before the swap area */
    uint64_t pages_in_use;
    Hint hints[ORDERS + RECENT_SIZES];
    uint64_t taken[BITMAP_WORDS(BOOT_MAX_DRAM / PAGE)];
} dram;

void memory_init(unsigned dram_element, uint64_t size, uint64_t swap)
{
    memory_dram_address = (Address){ dram_element, VPE_ID_NONE };
    dram.pages = (size - swap) / PAGE;
    dram.all_pages = size / PAGE;
    dram.pages_in_use = 0;
    for (unsigned i = 0; i < LENGTH_OF(dram.hints); i++) {
        dram.hints[i] = (Hint){ .count = 1U << i };
    }
    dtu_attach_dram(dram_element, size);
    memset(dram.taken, 0, BITMAP_WORDS(dram.pages) * sizeof(uint64_t));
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

/* The holes that it passes over are not looked at again. */
static uint32_t find_lowest(Hint *hint)
{
    hint->lowest =
        bitmap_find_room(dram.taken, hint->lowest, dram.pages, hint->count);
    return hint->lowest;
}

/* A size that is new starts from the hint for the power of two below it. */
static Hint *hint_for(uint32_t count)
{
    unsigned order = min_u64(31 - __builtin_clz(count | 1), ORDERS - 1);
    Hint *recent = &dram.hints[ORDERS + count % RECENT_SIZES];

    if (dram.hints[order].count == count) {
        return &dram.hints[order];
    }
    if (recent->count != count) {
        *recent = (Hint){ count, find_lowest(&dram.hints[order]) };
    }
    return recent;
}

Status memory_find(Frames *frames)
{
    uint32_t page = find_lowest(hint_for(frames->count));

    if (page == dram.pages) {
        return ERR_NO_MEMORY;
    }
    frames->first = page;
    return ERR_NONE;
}

void memory_take(Quota *quota, Frames frames)
{
    quota_charge(quota, (Resources){ .memory = frames.count * PAGE });
    bitmap_flip(dram.taken, frames.first, frames.count);
    dram.pages_in_use += frames.count;
}

void memory_return(Quota *quota, Frames frames)
{
    uint64_t size = frames.count * PAGE;

    dtu_clear(memory_dram_address, frames.first * PAGE, size);
    quota_refund(quota, (Resources){ .memory = size });
    bitmap_flip(dram.taken, frames.first, frames.count);
    dram.pages_in_use -= frames.count;
    for (unsigned i = 0; i < LENGTH_OF(dram.hints); i++) {
        Hint *hint = &dram.hints[i];
        uint64_t below = min_u64(frames.first, hint->count - 1);

        hint->lowest = min_u64(hint->lowest, frames.first - below);
    }
}

uint32_t memory_take_page(Quota *quota)
{
    Frames page = { find_lowest(&dram.hints[0]), 1 };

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

    cap->memory = (MemoryRange){ memory_dram_address, base, size };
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
                  arguments->rights & RIGHTS_MEMORY, frames.first * PAGE,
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
