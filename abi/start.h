/*
 * What a parent tells its child, at LAYOUT_START_INFO
 *
 * All zeros is valid, and is what init gets: no arguments, grants or files.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_START_H
#define ABI_START_H

#include "abi/layout.h"
#include "abi/syscall.h"

/* A program with an ELF note of this name brings its own POSIX layer. */
#define NATIVE_NOTE_NAME "Skerry"
#define NATIVE_NOTE_TYPE 1

/* The name ends in a zero, which counts. */
#define GRANT_NAME_SIZE 48
#define START_MAX_GRANTS 32

#define START_FILES_SIZE 0x1f000
#define START_STRINGS_SIZE 0x80000

/*
 * A parent puts grants and sessions into one of two banks of selectors, the one
 * that its own are not in. So it can also pass any capability that it holds
 * under the same number, as a clone needs. A VPE allocates above the banks.
 */
#define SELECTOR_BANK_SIZE 508
#define SEL_FIRST_OWN (SEL_FIRST_FREE + 2 * SELECTOR_BANK_SIZE)

typedef struct Grant {
    char name[GRANT_NAME_SIZE];
    Selector selector;
    uint32_t reserved;
} Grant;

/*
 * A program with a pager has its stack here, and not at LAYOUT_STACK. Nothing
 * may be mapped in the guard, from START_GUARD up to START_STACK. Its odd size
 * keeps the first mappings below it off the stack's entries in a TLB.
 */
#define START_STACK_END LAYOUT_PAGED_END
#define START_STACK (START_STACK_END - 0x800000)
#define START_GUARD (START_STACK - 0x40040000)

#define START_MAX_RANGES 64

/* Whole pages */
typedef struct StartRange {
    uint64_t start;
    uint64_t size;
    uint32_t rights;  /* of RIGHT_READ, RIGHT_WRITE and RIGHT_EXECUTE */
    uint32_t is_file; /* a private mapping of one; else anonymous memory */
} StartRange;

/* By which a debugger tells the file that a VPE runs, whatever its name is */
typedef struct ProgramIdentity {
    uint64_t file_size;
    uint64_t build_id; /* the start of its GNU note; zero if it has none */
} ProgramIdentity;

/* In nanoseconds. It is due at a time since boot, or never if that is zero. */
typedef struct StartAlarm {
    uint64_t due;
    uint64_t interval;
} StartAlarm;

/* What outlasts an exec. Signal N is bit N - 1. */
typedef struct StartSignals {
    uint64_t ignored;
    uint64_t blocked;
    uint64_t pending;
    StartAlarm alarm;
} StartSignals;

typedef struct StartHeader {
    /* Of a foreign program, for the POSIX layer beside it */
    uint64_t entry;
    uint64_t segments;
    uint64_t segment_count;
    uint64_t end;

    uint32_t argument_count;
    uint32_t environment_count;
    uint32_t arguments_offset;   /* in the strings */
    uint32_t environment_offset; /* likewise */
    uint32_t strings_size;
    uint32_t files_size;

    uint32_t id; /* of the VPE */
    uint32_t parent;
    uint32_t endpoints; /* not counting the last, if a pager has that */
    uint32_t selector_bank;
    Selector selectors_end; /* the parent has filled none from here on */

    /*
     * Zero if there is no pager: then the VPE is on a scratchpad or is flat,
     * and has all its memory_size from the start. Otherwise the ranges are
     * what is mapped from LAYOUT_PROGRAM on, in rising order: the program's
     * segments with their bss, and last the stack. There is no heap yet.
     */
    uint32_t pager_endpoint;
    uint32_t range_count;

    uint32_t grant_count;
    Grant grants[START_MAX_GRANTS];
    StartRange ranges[START_MAX_RANGES];
    ProgramIdentity identity;
    StartSignals signals;
} StartHeader;
_Static_assert(sizeof(StartHeader) <= LAYOUT_PAGE_SIZE, "it has one page");

typedef struct StartInfo {
    union {
        StartHeader header;
        uint8_t header_page[LAYOUT_PAGE_SIZE];
    };

    /* Open files and mounts, in the file library's own format */
    uint8_t files[START_FILES_SIZE];

    /* The program's path, its arguments and its environment, with zeros */
    char strings[START_STRINGS_SIZE];
} StartInfo;
_Static_assert(sizeof(StartInfo) == LAYOUT_START_INFO_END - LAYOUT_START_INFO,
               "the StartInfo fills its place");

#endif
