/*
 * The memory of an element: a scratchpad, or the DRAM
 *
 * Pages that the guest has not touched cost the host nothing, and nor do most
 * that it has cleared (reuse.c).
 *
 * A page is used once it is written. For a core's writes, that is known from
 * the log that QEMU keeps for frame buffers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/exec-all.h"
#include "exec/ram_addr.h"
#include "qemu/bitmap.h"
#include "qemu/cutils.h"
#include "qemu/madvise.h"
#include "qemu/units.h"

#include "abi/layout.h"
#include "memory.h"
#include "reuse.h"

#define PAGE LAYOUT_PAGE_SIZE
#define HUGE_PAGE (2 * MiB)

/* A page counts as clean while QEMU has code that was translated from it. */
static void drop_translated_code(SkerryElement *element, uint64_t address,
                                 uint64_t size)
{
    /* Most of a large range holds no code, and is passed over by the piece. */
    while (size > 0) {
        uint64_t piece = MIN(size, 1 * MiB);
        ram_addr_t start = element->ram_address + address;

        if (!cpu_physical_memory_all_dirty(start, piece, DIRTY_MEMORY_CODE)) {
            tb_invalidate_phys_range(start, start + piece - 1);
        }
        address += piece;
        size -= piece;
    }
}

/* For a short range, this is much faster than QEMU's search of the bitmap. */
static bool page_has_code(SkerryElement *element, uint64_t page)
{
    const DirtyMemoryBlocks *log = ram_list.dirty_memory[DIRTY_MEMORY_CODE];
    uint64_t index = element->ram_address / PAGE + page;

    return !test_bit((long)(index % DIRTY_MEMORY_BLOCK_SIZE),
                     log->blocks[index / DIRTY_MEMORY_BLOCK_SIZE]);
}

void skerry_element_store(SkerryElement *element, uint64_t address,
                          const void *data, uint64_t size)
{
    bool has_code = false;

    memmove(element->bytes + address, data, size);
    for (uint64_t page = address / PAGE; page * PAGE < address + size; page++) {
        set_bit((long)page, element->stored);
        has_code |= page_has_code(element, page);
    }
    if (has_code) {
        drop_translated_code(element, address, size);
    }
}

void skerry_element_set_dense(SkerryElement *element, uint64_t size)
{
    uint64_t end = ROUND_DOWN(size, HUGE_PAGE);

    element->dense_size = end;
    qemu_madvise(element->bytes, end, QEMU_MADV_HUGEPAGE);
    qemu_madvise(element->bytes + end,
                 memory_region_size(&element->memory) - end,
                 QEMU_MADV_NOHUGEPAGE);
}

void skerry_element_clear(SkerryElement *element, uint64_t address,
                          uint64_t size)
{
    uint64_t end = address + size;
    uint64_t page =
        end <= element->dense_size ? HUGE_PAGE : qemu_real_host_page_size();
    uint64_t first = MIN(ROUND_UP(address, page), end);
    uint64_t last = MAX(ROUND_DOWN(end, page), first);

    memset(element->bytes + address, 0, first - address);
    memset(element->bytes + last, 0, end - last);
    if (first < last) {
        reuse_clear_pages(element, first, last - first);
    }
    drop_translated_code(element, address, size);
}

static bool tracks_writes(SkerryElement *element)
{
    return memory_region_is_logging(&element->memory, DIRTY_MEMORY_VGA);
}

/*
 * The core stands still. The memory API would wait for all the others too, and
 * let go of the BQL for that.
 */
static void collect_core_writes(SkerryElement *element)
{
    MemoryRegion *memory = &element->memory;
    uint64_t size = memory_region_size(memory);
    g_autofree DirtyBitmapSnapshot *log =
        cpu_physical_memory_snapshot_and_clear_dirty(memory, 0, size,
                                                     DIRTY_MEMORY_VGA);

    for (uint64_t at = 0; at < size; at += PAGE) {
        if (memory_region_snapshot_get_dirty(memory, log, at, PAGE)) {
            set_bit((long)(at / PAGE), element->stored);
        }
    }
}

void skerry_element_move(SkerryElement *to, uint64_t to_address,
                         SkerryElement *from, uint64_t from_address,
                         uint64_t size)
{
    uint64_t end = (from_address + size) / PAGE;

    if (tracks_writes(from)) {
        collect_core_writes(from);
    }
    for (uint64_t page = find_next_bit(from->stored, end, from_address / PAGE);
         page < end; page = find_next_bit(from->stored, end, page + 1)) {
        uint8_t *bytes = from->bytes + page * PAGE;

        clear_bit((long)page, from->stored);
        if (!buffer_is_zero(bytes, PAGE)) {
            skerry_element_store(to, to_address + (page * PAGE - from_address),
                                 bytes, PAGE);
            /* The host keeps the page: the next switch is likely to need it. */
            memset(bytes, 0, PAGE);
        }
    }
    drop_translated_code(from, from_address, size);
}

void skerry_element_track_writes(SkerryElement *element)
{
    memory_region_set_log(&element->memory, true, DIRTY_MEMORY_VGA);
}

void skerry_element_reset_memory(SkerryElement *element)
{
    uint64_t size = memory_region_size(&element->memory);

    skerry_element_clear(element, 0, size);
    if (tracks_writes(element)) {
        memory_region_reset_dirty(&element->memory, 0, size, DIRTY_MEMORY_VGA);
    }
}

bool skerry_element_create_memory(SkerryElement *element, const char *name,
                                  uint64_t size, Error **errp)
{
    if (!memory_region_init_ram_flags_nomigrate(&element->memory,
                                                OBJECT(element), name, size,
                                                RAM_NORESERVE, errp)) {
        return false;
    }
    qemu_ram_set_idstr(element->memory.ram_block, name, NULL);
    element->bytes = memory_region_get_ram_ptr(&element->memory);
    element->ram_address = memory_region_get_ram_addr(&element->memory);
    element->stored = bitmap_new((long)DIV_ROUND_UP(size, PAGE));
    qemu_madvise(element->bytes, size, QEMU_MADV_NOHUGEPAGE);
    return true;
}
