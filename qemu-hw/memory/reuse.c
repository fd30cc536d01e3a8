/*
 * Cleared pages that the host keeps, because the guest is likely to use them
 *
 * A page that goes back to the host costs a page fault at its next use, which
 * takes twenty times as long as filling it with zeros. So a page goes back when
 * it is first cleared, and stays if it is soon cleared again. "Soon" is while
 * its chunk is among the last few with a clear, which bounds what stays. The
 * guest sees zeros either way.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/cpu-common.h"
#include "hw/core/cpu.h"
#include "qemu/bitmap.h"
#include "qemu/cutils.h"
#include "qemu/units.h"

#include "abi/layout.h"
#include "reuse.h"

#define PAGE LAYOUT_PAGE_SIZE
#define CHUNK_SIZE (2 * MiB)
#define CHUNK_PAGES (CHUNK_SIZE / PAGE)
#define CHUNKS 24

typedef struct Chunk {
    SkerryElement *element;
    uint64_t address;
    uint64_t last_clear;
    bool has_kept_pages;
    DECLARE_BITMAP(cleared, CHUNK_PAGES);
} Chunk;

static Chunk chunks[CHUNKS];
static uint64_t clears;

static void give_back(SkerryElement *element, uint64_t address, uint64_t size)
{
    if (size > 0 && ram_block_discard_range(element->memory.ram_block, address,
                                            size) != 0) {
        memset(element->bytes + address, 0, size);
    }
}

/* The guest may be using any of them again, and one of zeros loses nothing. */
static void give_back_zeros(const Chunk *chunk)
{
    uint64_t end = MIN(chunk->address + CHUNK_SIZE,
                       memory_region_size(&chunk->element->memory));
    uint64_t start = chunk->address;

    for (uint64_t at = start; at < end; at += PAGE) {
        if (!test_bit((long)(at % CHUNK_SIZE / PAGE), chunk->cleared) ||
            !buffer_is_zero(chunk->element->bytes + at, PAGE)) {
            give_back(chunk->element, start, at - start);
            start = at + PAGE;
        }
    }
    give_back(chunk->element, start, end - start);
}

/* A core's store could come between the look at a page and its return. */
static bool may_be_replaced(const Chunk *chunk)
{
    return !chunk->has_kept_pages || (current_cpu && !qemu_tcg_mttcg_enabled());
}

/* NULL if the chunk has no entry, and can get none */
static Chunk *reach_chunk(SkerryElement *element, uint64_t address)
{
    Chunk *oldest = NULL;

    for (Chunk *chunk = chunks; chunk < chunks + CHUNKS; chunk++) {
        if (chunk->address == address && chunk->element == element) {
            return chunk;
        }
    }
    for (Chunk *chunk = chunks; chunk < chunks + CHUNKS; chunk++) {
        if (may_be_replaced(chunk) &&
            (!oldest || chunk->last_clear < oldest->last_clear)) {
            oldest = chunk;
        }
    }
    if (oldest) {
        if (oldest->has_kept_pages) {
            give_back_zeros(oldest);
        }
        *oldest = (Chunk){ .element = element, .address = address };
    }
    return oldest;
}

/* A write would make the host provide a page that the guest never touched. */
static void fill_with_zeros(uint8_t *bytes, uint64_t size)
{
    for (uint8_t *page = bytes; page < bytes + size; page += PAGE) {
        if (!buffer_is_zero(page, PAGE)) {
            memset(page, 0, PAGE);
        }
    }
}

static void clear_in_chunk(SkerryElement *element, uint64_t address,
                           uint64_t size)
{
    Chunk *chunk = reach_chunk(element, ROUND_DOWN(address, CHUNK_SIZE));
    uint64_t first = address % CHUNK_SIZE / PAGE;
    uint64_t end = first + size / PAGE;

    if (!chunk) {
        give_back(element, address, size);
        return;
    }
    chunk->last_clear = ++clears;
    if (find_next_zero_bit(chunk->cleared, end, first) == end) {
        chunk->has_kept_pages = true;
        fill_with_zeros(element->bytes + address, size);
    } else {
        bitmap_set(chunk->cleared, (long)first, (long)(end - first));
        give_back(element, address, size);
    }
}

void reuse_clear_pages(SkerryElement *element, uint64_t address, uint64_t size)
{
    uint64_t first_part = MIN(size, CHUNK_SIZE - address % CHUNK_SIZE);

    if (size > CHUNK_SIZE || address < element->dense_size ||
        qemu_real_host_page_size() != PAGE) {
        give_back(element, address, size);
        return;
    }
    clear_in_chunk(element, address, first_part);
    if (first_part < size) {
        clear_in_chunk(element, address + first_part, size - first_part);
    }
}
