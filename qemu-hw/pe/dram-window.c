/*
 * A paged core's view of the DRAM, which its DTU limits page by page
 *
 * Every access passes here on a miss of QEMU's TLB, those of the page-table
 * walker included (thesis 5.11). A frame that is not granted reads as zeros. A
 * write to one that is not granted for writing is lost.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"

#include "abi/layout.h"
#include "dram-window.h"
#include "../guest-errors.h"

#define TYPE_SKERRY_DRAM_WINDOW "skerry-dram-window"

/*
 * All windows lead into one address space, with three parts. QEMU's TLB cannot
 * hold an IOMMU's refusal, so that is a page of zeros. And an address space of
 * the read-only alias alone would be taken for the DRAM itself, and be
 * writable.
 */
#define FOR_WRITING 0
#define FOR_READING BOOT_MAX_DRAM
#define FOR_NOTHING (2 * BOOT_MAX_DRAM)

static AddressSpace behind_windows;

static IOMMUTLBEntry window_translate(IOMMUMemoryRegion *region, hwaddr address,
                                      IOMMUAccessFlags access, int index)
{
    Dtu *dtu = container_of(region, DramWindow, region)->dtu;
    unsigned rights = dtu_granted_rights(dtu, address / LAYOUT_PAGE_SIZE);
    hwaddr page = ROUND_DOWN(address, LAYOUT_PAGE_SIZE);
    IOMMUTLBEntry entry = {
        .target_as = &behind_windows,
        .iova = page,
        .translated_addr =
            (rights & RIGHT_WRITE ? FOR_WRITING : FOR_READING) + page,
        .addr_mask = LAYOUT_PAGE_SIZE - 1,
        .perm = IOMMU_RW,
    };

    if (!rights) {
        skerry_access_error(dtu, "access to DRAM at", page,
                            "which is not granted");
        entry.translated_addr = FOR_NOTHING;
    }
    return entry;
}

static int window_attrs_to_index(IOMMUMemoryRegion *region, MemTxAttrs attrs)
{
    return 0;
}

static void open_dram(MemoryRegion *dram)
{
    static MemoryRegion parts;
    static MemoryRegion read_only;
    static MemoryRegion zeros;

    memory_region_init_alias(&read_only, dram->owner, "read-only", dram, 0,
                             memory_region_size(dram));
    memory_region_set_readonly(&read_only, true);
    memory_region_init_rom_nomigrate(&zeros, dram->owner, "zeros",
                                     LAYOUT_PAGE_SIZE, &error_fatal);

    memory_region_init(&parts, dram->owner, "behind-windows", UINT64_MAX);
    memory_region_add_subregion(&parts, FOR_WRITING, dram);
    memory_region_add_subregion(&parts, FOR_READING, &read_only);
    memory_region_add_subregion(&parts, FOR_NOTHING, &zeros);
    address_space_init(&behind_windows, &parts, "behind-windows");
}

void dram_window_init(DramWindow *window, SkerryElement *pe, MemoryRegion *bus)
{
    SkerryElement *dram = pe->backing;

    if (!behind_windows.root) {
        open_dram(&dram->memory);
    }
    window->dtu = pe->dtu;
    memory_region_init_iommu(&window->region, sizeof(window->region),
                             TYPE_SKERRY_DRAM_WINDOW, OBJECT(pe), "dram-window",
                             dram->description.memory);
    memory_region_add_subregion(bus, LAYOUT_DRAM_WINDOW,
                                MEMORY_REGION(&window->region));
}

static void window_class_init(ObjectClass *class, void *data)
{
    IOMMU_MEMORY_REGION_CLASS(class)->translate = window_translate;
    IOMMU_MEMORY_REGION_CLASS(class)->attrs_to_index = window_attrs_to_index;
}

static const TypeInfo window_types[] = { {
    .name = TYPE_SKERRY_DRAM_WINDOW,
    .parent = TYPE_IOMMU_MEMORY_REGION,
    .class_init = window_class_init,
} };

DEFINE_TYPES(window_types)
