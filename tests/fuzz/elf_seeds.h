/*
 * Executables for the loaders' targets to start from
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_ELF_SEEDS_H
#define TESTS_FUZZ_ELF_SEEDS_H

#include "abi/start.h"
#include "util/elf.h"

/* Code, data with a bss, and the notes of a native program */
typedef struct SmallProgram {
    ElfHeader header;
    ElfSegment segments[3];
    struct {
        uint32_t name_size, description_size, type;
        char name[8];
    } note;
    uint32_t build_id[7];
} SmallProgram;

static inline SmallProgram small_program(uint64_t address)
{
    const uint64_t notes = offsetof(SmallProgram, note);
    const uint64_t size = sizeof(SmallProgram);

    return (SmallProgram){
        .header = { .magic = "\177ELF",
                    .word_size = 2,
                    .byte_order = 1,
                    .type = ELF_TYPE_EXECUTABLE,
                    .machine = ELF_MACHINE_X86_64,
                    .entry = address,
                    .segments_offset = sizeof(ElfHeader),
                    .segment_size = sizeof(ElfSegment),
                    .segment_count = 3 },
        .segments = {
            { ELF_SEGMENT_LOAD, 5, 0, address, 0, size, size },
            { ELF_SEGMENT_LOAD, 6, 8, address + LAYOUT_PAGE_SIZE + 8, 0, 8, 99 },
            { ELF_SEGMENT_NOTE, 4, notes, 0, 0, size - notes },
        },
        .note = { sizeof(NATIVE_NOTE_NAME), 0, NATIVE_NOTE_TYPE, NATIVE_NOTE_NAME },
        .build_id = { 4, 12, 3, 'G' | 'N' << 8 | 'U' << 16, 1, 2, 3 },
    };
}

#endif
