/*
 * The only two programs that the kernel loads: the CU helper and init
 *
 * Memory is all zeros when it is handed out, so only what is in the file
 * has to be copied.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/init.h"
#include "abi/layout.h"
#include "loader.h"
#include "mapping.h"
#include "memory.h"
#include "panic.h"
#include "pinned.h"
#include "quota.h"
#include "space.h"
#include "util/elf.h"

#define HELPER_TEXT_SIZE (LAYOUT_HELPER_DATA - LAYOUT_HELPER)

typedef struct Executable {
    ElfHeader header;
    ElfSegment segments[ELF_MAX_SEGMENTS];
    unsigned loadable; /* those come first */
} Executable;

static struct {
    uint8_t bytes[LAYOUT_HELPER_END - LAYOUT_HELPER];
    uint64_t size;
    uint64_t entry;
    Frames text;
} helper_image;

static void module_read(const BootModule *module, uint64_t offset, void *data,
                        uint64_t size)
{
    dtu_read(memory_dram(), module->address + offset, data, size);
}

static Status parse(const BootModule *module, uint64_t low, uint64_t high,
                    Executable *program)
{
    module_read(module, 0, &program->header, sizeof(program->header));
    TRY(elf_check_header(&program->header, module->file_size));
    module_read(module, program->header.segments_offset, program->segments,
                program->header.segment_count * sizeof(ElfSegment));

    program->loadable = 0;
    for (unsigned i = 0; i < program->header.segment_count; i++) {
        const ElfSegment *segment = &program->segments[i];

        if (segment->type == ELF_SEGMENT_LOAD) {
            TRY(elf_check_segment(segment, module->file_size, low, high));
            program->segments[program->loadable++] = *segment;
        }
    }
    return ERR_NONE;
}

static const Executable *open_module(const BootModule *module, uint64_t low,
                                     uint64_t high)
{
    static Executable program;
    Status status = parse(module, low, high, &program);

    if (status != ERR_NONE) {
        panic("cannot load %s: %s", module->name, status_text(status));
    }
    return &program;
}

static uint64_t allocate(Quota *quota, Frames *frames, const char *purpose)
{
    Resources cost = { .memory = frames->count * LAYOUT_PAGE_SIZE };

    if (quota_check(quota, cost) != ERR_NONE ||
        memory_find(frames) != ERR_NONE) {
        panic("the DRAM has no room for %s", purpose);
    }
    memory_take(quota, *frames);
    return frames->first * LAYOUT_PAGE_SIZE;
}

void loader_init(const BootModule *helper, Quota *quota)
{
    const Executable *program =
        open_module(helper, LAYOUT_HELPER, LAYOUT_HELPER_END);

    helper_image.entry = program->header.entry;
    helper_image.size = HELPER_TEXT_SIZE;
    for (unsigned i = 0; i < program->loadable; i++) {
        const ElfSegment *segment = &program->segments[i];
        uint64_t at = segment->address - LAYOUT_HELPER;

        if (segment->file_size > 0) {
            module_read(helper, segment->offset, helper_image.bytes + at,
                        segment->file_size);
            helper_image.size =
                max_u64(helper_image.size, at + segment->file_size);
        }
    }
    helper_image.text = memory_frames(0, HELPER_TEXT_SIZE);
    dtu_write(memory_dram(), allocate(quota, &helper_image.text, "the helper"),
              helper_image.bytes, HELPER_TEXT_SIZE);
}

Frames loader_helper_text(void)
{
    return helper_image.text;
}

void loader_write(const Vpe *vpe, uint64_t address, const void *data,
                  uint64_t size)
{
    if (vpe_is_paged(vpe)) {
        dtu_write(memory_dram(), pinned_dram_address(vpe, address), data, size);
    } else {
        dtu_write(vpe_address(vpe), address, data, size);
    }
}

void loader_install_helper(const Vpe *vpe)
{
    uint64_t shared = vpe_is_paged(vpe) ? HELPER_TEXT_SIZE : 0;

    loader_write(vpe, LAYOUT_HELPER + shared, helper_image.bytes + shared,
                 helper_image.size - shared);
}

uint64_t loader_helper_entry(void)
{
    return helper_image.entry;
}

static void map_to_itself(Vpe *vpe, Cap *memory, uint64_t start, uint64_t end)
{
    while (start < end) {
        uint64_t next = min_u64(align_up(start + 1, LAYOUT_MAP_SPAN), end);

        if (quota_check(vpe->quota, space_table_cost(1)) != ERR_NONE) {
            panic("the DRAM has no room for the page tables of init");
        }
        mapping_create(vpe, start, memory,
                       memory_frames(memory->memory.base + start, next - start),
                       RIGHTS_MEMORY);
        start = next;
    }
}

/* Returns the memory that init sees from address zero on. */
static MemoryRange provide_memory(Vpe *vpe)
{
    uint64_t size = vpe->info.memory_size;
    Frames frames = memory_frames(0, size);
    Cap *memory;

    if (!vpe_is_paged(vpe)) {
        return (MemoryRange){ vpe_address(vpe), 0, size };
    }
    memory = memory_create(vpe, SEL_INIT_FRAMES, RIGHTS_MEMORY,
                           allocate(vpe->quota, &frames, "init"), size);
    map_to_itself(vpe, memory, LAYOUT_START_INFO, LAYOUT_POSIX_END);
    map_to_itself(vpe, memory, LAYOUT_STACK, size);
    return memory->memory;
}

uint64_t loader_install_init(Vpe *vpe, const BootModule *init)
{
    static uint8_t buffer[8 * LAYOUT_PAGE_SIZE];
    const Executable *program =
        open_module(init, LAYOUT_PROGRAM, vpe->info.memory_size);
    MemoryRange memory = provide_memory(vpe);

    for (unsigned i = 0; i < program->loadable; i++) {
        const ElfSegment *segment = &program->segments[i];

        for (uint64_t at = 0; at < segment->file_size; at += sizeof(buffer)) {
            uint64_t size = min_u64(segment->file_size - at, sizeof(buffer));

            module_read(init, segment->offset + at, buffer, size);
            dtu_write(memory.owner, memory.base + segment->address + at, buffer,
                      size);
        }
    }
    return program->header.entry;
}
