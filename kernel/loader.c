/*
 * The only two programs that the kernel loads: the CU helper and init
 *
 * A scratchpad is all zeros when it is handed out, so only what is in the file
 * has to be copied.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/layout.h"
#include "loader.h"
#include "memory.h"
#include "panic.h"
#include "util/elf.h"

typedef struct Executable {
    ElfHeader header;
    ElfSegment segments[ELF_MAX_SEGMENTS];
    unsigned loadable; /* those come first */
} Executable;

static struct {
    uint8_t bytes[LAYOUT_HELPER_END - LAYOUT_HELPER];
    uint64_t size;
    uint64_t entry;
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

void loader_init(const BootModule *helper)
{
    const Executable *program =
        open_module(helper, LAYOUT_HELPER, LAYOUT_HELPER_END);

    helper_image.entry = program->header.entry;
    helper_image.size = 0;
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
}

void loader_install_helper(const Vpe *vpe)
{
    dtu_write(vpe_address(vpe), LAYOUT_HELPER, helper_image.bytes,
              helper_image.size);
}

uint64_t loader_helper_entry(void)
{
    return helper_image.entry;
}

uint64_t loader_install_init(const Vpe *vpe, const BootModule *init)
{
    static uint8_t buffer[8 * LAYOUT_PAGE_SIZE];
    const Executable *program =
        open_module(init, LAYOUT_PROGRAM, vpe->info.memory_size);

    for (unsigned i = 0; i < program->loadable; i++) {
        const ElfSegment *segment = &program->segments[i];

        for (uint64_t at = 0; at < segment->file_size; at += sizeof(buffer)) {
            uint64_t size = min_u64(segment->file_size - at, sizeof(buffer));

            module_read(init, segment->offset + at, buffer, size);
            dtu_write(vpe_address(vpe), segment->address + at, buffer, size);
        }
    }
    return program->header.entry;
}
