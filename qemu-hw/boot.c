/*
 * The boot loader, and -device skerry-module: a file for it to put into DRAM
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/units.h"

#include "abi/layout.h"
#include "boot.h"
#include "memory/memory.h"
#include "semaphores/device.h"
#include "util/elf.h"

#define TYPE_SKERRY_MODULE "skerry-module"
OBJECT_DECLARE_SIMPLE_TYPE(SkerryModule, SKERRY_MODULE)

struct SkerryModule {
    DeviceState parent_obj;

    char *name;
    char *file;
    uint64_t size; /* the room that it gets, if more than the file needs */
};

static SkerryModule *modules[BOOT_MAX_MODULES];
static unsigned module_count;

bool skerry_has_modules(void)
{
    return module_count > 0;
}

static void module_realize(DeviceState *device, Error **errp)
{
    SkerryModule *module = SKERRY_MODULE(device);

    if (!module->file || !module->name ||
        strlen(module->name) >= MODULE_NAME_SIZE) {
        error_setg(errp, "needs a file, and a name of at most %d bytes",
                   MODULE_NAME_SIZE - 1);
    } else if (module_count == BOOT_MAX_MODULES) {
        error_setg(errp, "there can be at most %d modules", BOOT_MAX_MODULES);
    } else {
        modules[module_count++] = module;
    }
}

/* Leaves out pages of zeros, which the memory has anyway and for nothing. */
static void store_sparsely(SkerryElement *element, uint64_t address,
                           const char *data, uint64_t size)
{
    for (uint64_t at = 0; at < size; at += LAYOUT_PAGE_SIZE) {
        uint64_t piece = MIN(size - at, LAYOUT_PAGE_SIZE);

        if (!buffer_is_zero(data + at, piece)) {
            skerry_element_store(element, address + at, data + at, piece);
        }
    }
}

static bool load_module(const SkerryModule *module, SkerryElement *dram,
                        BootModule *entry, Error **errp)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) file =
        g_mapped_file_new(module->file, false, &error);
    uint64_t room;

    if (!file) {
        error_setg(errp, "module '%s': %s", module->name, error->message);
        return false;
    }
    entry->file_size = g_mapped_file_get_length(file);
    room = MAX(MAX(entry->file_size, module->size), 1);
    if (!range_fits(entry->address, room, dram->description.memory)) {
        error_setg(errp,
                   "module '%s' needs %" PRIu64 " MiB, but only %" PRIu64
                   " MiB of DRAM are left",
                   module->name, DIV_ROUND_UP(room, MiB),
                   (dram->description.memory - entry->address) / MiB);
        return false;
    }
    entry->size = ROUND_UP(room, LAYOUT_PAGE_SIZE);
    g_strlcpy(entry->name, module->name, sizeof(entry->name));
    store_sparsely(dram, entry->address, g_mapped_file_get_contents(file),
                   entry->file_size);
    return true;
}

static bool load_modules(BootInfo *info, SkerryElement *dram, Error **errp)
{
    uint64_t address = 0;

    /*
     * Faulting the modules in page by page would be a tenth of a short run, and
     * half of the time of writing a file to one that is a volume.
     */
    skerry_element_set_dense(dram, info->dram_size);
    for (unsigned i = 0; i < module_count; i++) {
        info->modules[i].address = address;
        if (!load_module(modules[i], dram, &info->modules[i], errp)) {
            return false;
        }
        address += info->modules[i].size;
    }
    skerry_element_set_dense(dram, address);
    info->module_count = module_count;
    return true;
}

/* QEMU's own ELF loader would touch every page of the kernel's pools. */
static Status load_segments(const char *file, uint64_t size, SkerryElement *pe,
                            CuStart *start)
{
    ElfHeader header = { 0 };

    memcpy(&header, file, MIN(size, sizeof(header)));
    TRY(elf_check_header(&header, size));
    for (unsigned i = 0; i < header.segment_count; i++) {
        ElfSegment segment;

        memcpy(&segment, file + header.segments_offset + i * sizeof(segment),
               sizeof(segment));
        if (segment.type == ELF_SEGMENT_LOAD) {
            segment.address = segment.physical_address;
            TRY(elf_check_segment(&segment, size, LAYOUT_START_INFO,
                                  pe->description.memory));
            store_sparsely(pe, segment.address, file + segment.offset,
                           segment.file_size);
        }
    }
    start->entry = header.entry;
    return ERR_NONE;
}

static bool load_kernel(const char *kernel, SkerryElement *pe, CuStart *start,
                        Error **errp)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(kernel, false, &error);
    Status status;

    if (!file) {
        error_setg(errp, "kernel: %s", error->message);
        return false;
    }
    status = load_segments(g_mapped_file_get_contents(file) ?: "",
                           g_mapped_file_get_length(file), pe, start);
    if (status != ERR_NONE) {
        error_setg(errp, "kernel '%s': %s", kernel, status_text(status));
    }
    return status == ERR_NONE;
}

void skerry_boot(const MachineState *machine, SkerryElement *dram, Error **errp)
{
    BootInfo *info = &(BootInfo){ 0 };
    SkerryElement *pe = skerry_element(0);
    CuStart start = { 0 };

    info->magic = BOOT_MAGIC;
    info->dram_size = dram->description.memory;
    info->pe_count = dram->dtu->element;
    info->semaphore_slots = skerry_semaphore_unit()->slot_count;
    g_strlcpy(info->command_line, machine->kernel_cmdline,
              sizeof(info->command_line));
    for (unsigned i = 0; i < info->pe_count; i++) {
        info->pes[i] = skerry_element(i)->description;
        info->banks[i] = skerry_element(i)->dtu->banks;
    }

    if (load_modules(info, dram, errp) &&
        load_kernel(machine->kernel_filename, pe, &start, errp)) {
        skerry_element_store(pe, LAYOUT_BOOT_INFO, info, sizeof(*info));
        SKERRY_ELEMENT_GET_CLASS(pe)->start(pe, &start);
    }
}

static const Property module_properties[] = {
    DEFINE_PROP_STRING("name", SkerryModule, name),
    DEFINE_PROP_STRING("file", SkerryModule, file),
    DEFINE_PROP_SIZE("size", SkerryModule, size, 0),
};

static void module_class_init(ObjectClass *class, void *data)
{
    DeviceClass *device_class = DEVICE_CLASS(class);

    device_class->desc = "A file that is in Skerry's DRAM at boot";
    device_class->realize = module_realize;
    device_class->hotpluggable = false;
    device_class_set_props(device_class, module_properties);
}

static const TypeInfo module_types[] = { {
    .name = TYPE_SKERRY_MODULE,
    .parent = TYPE_DEVICE,
    .instance_size = sizeof(SkerryModule),
    .class_init = module_class_init,
} };

DEFINE_TYPES(module_types)
