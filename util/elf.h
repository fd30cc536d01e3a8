/*
 * The headers of an x86-64 ELF executable, and the checks that a loader needs
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_ELF_H
#define UTIL_ELF_H

#include "abi/error.h"
#include "util/macros.h"
#include "util/string.h"

#define ELF_TYPE_EXECUTABLE 2
#define ELF_TYPE_SHARED 3 /* also a position-independent executable */
#define ELF_MACHINE_X86_64 62

#define ELF_SEGMENT_LOAD 1
#define ELF_SEGMENT_INTERPRETER 3
#define ELF_SEGMENT_NOTE 4

#define ELF_MAX_SEGMENTS 32

typedef struct ElfHeader {
    uint8_t magic[4];
    uint8_t word_size;  /* 2 for 64 bits */
    uint8_t byte_order; /* 1 for little-endian */
    uint8_t more_identification[10];
    uint16_t type;
    uint16_t machine;
    uint32_t version;
    uint64_t entry;
    uint64_t segments_offset;
    uint64_t sections_offset;
    uint32_t flags;
    uint16_t header_size;
    uint16_t segment_size;
    uint16_t segment_count;
    uint16_t section_size;
    uint16_t section_count;
    uint16_t section_names;
} ElfHeader;

typedef struct ElfSegment {
    uint32_t type;
    uint32_t flags;
    uint64_t offset;
    uint64_t address;
    uint64_t physical_address;
    uint64_t file_size;
    uint64_t memory_size;
    uint64_t alignment;
} ElfSegment;

/* For a file shorter than the header, the rest of it has to be zeros. */
static inline Status elf_check_header(const ElfHeader *header,
                                      uint64_t file_size)
{
    if (memcmp(header->magic, "\177ELF", sizeof(header->magic)) != 0) {
        return ERR_NOT_EXECUTABLE;
    }
    if (file_size < sizeof(*header)) {
        return ERR_DAMAGED_ELF;
    }
    if (header->word_size != 2 || header->byte_order != 1 ||
        header->machine != ELF_MACHINE_X86_64) {
        return ERR_WRONG_ARCHITECTURE;
    }
    if (header->type != ELF_TYPE_EXECUTABLE &&
        header->type != ELF_TYPE_SHARED) {
        return ERR_NOT_EXECUTABLE;
    }
    if (header->segment_size != sizeof(ElfSegment) ||
        header->segment_count == 0 ||
        header->segment_count > ELF_MAX_SEGMENTS ||
        !range_fits(header->segments_offset,
                    header->segment_count * sizeof(ElfSegment), file_size)) {
        return ERR_DAMAGED_ELF;
    }
    return ERR_NONE;
}

/* Checks a segment to be loaded between the addresses `low` and `high`. */
static inline Status elf_check_segment(const ElfSegment *segment,
                                       uint64_t file_size, uint64_t low,
                                       uint64_t high)
{
    if (segment->file_size > segment->memory_size ||
        !range_fits(segment->offset, segment->file_size, file_size)) {
        return ERR_DAMAGED_ELF;
    }
    if (segment->address < low) {
        return ERR_BAD_LOAD_ADDRESS;
    }
    if (!range_fits(segment->address, segment->memory_size, high)) {
        return ERR_PROGRAM_TOO_LARGE;
    }
    return ERR_NONE;
}

#endif
