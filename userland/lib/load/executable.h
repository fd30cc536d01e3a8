/*
 * Reading and checking an executable, from a file or from memory
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef LIB_EXECUTABLE_H
#define LIB_EXECUTABLE_H

#include "abi/accelerator.h"
#include "userland/lib/internal.h"
#include "util/elf.h"

#pragma GCC visibility push(hidden)

/* Enough for a "#!" line, and for the ELF header */
#define EXECUTABLE_HEAD_SIZE 256

#define SEGMENT_EXECUTABLE 1U
#define SEGMENT_WRITABLE 2U

#define LOAD_BUFFER_SIZE 0x10000

typedef struct Executable {
    MemoryGate *memory; /* or NULL, and then it is a file */
    int fd;
    uint64_t size;

    /* Its first bytes, with zeros after a short file's end */
    union {
        char head[EXECUTABLE_HEAD_SIZE];
        ElfHeader header;
    };

    /* What executable_parse finds. Addresses are those after loading. */
    ElfSegment segments[ELF_MAX_SEGMENTS];
    uint64_t entry;
    uint64_t segments_address;
    uint64_t end;
    uint64_t build_id;
    bool is_native;
    bool executes_stack;
} Executable;

/* Both read the head. After either has succeeded, call executable_close. */
Status executable_open(Executable *executable, const char *path);
Status executable_open_memory(Executable *executable, MemoryGate *memory,
                              uint64_t size);
void executable_close(Executable *executable);

/* Where a text file goes on after its first characters; zero for any others */
size_t executable_text_after(const Executable *executable, const char *magic);

/* Reads exactly that much. */
Status executable_read(Executable *executable, uint64_t offset, void *buffer,
                       size_t size);

/* Checks that it is a static program that fits between the two addresses. */
Status executable_parse(Executable *executable, uint64_t low, uint64_t high);

/* Where a program is loaded to */
typedef struct LoadTarget {
    Vpe *vpe; /* a child; or NULL for the caller's own space, at its pager */
    StartHeader *start;
    uint64_t offset; /* by which the segments lie above their addresses */
    char *strings;   /* where those go, in the target's memory */
} LoadTarget;

static inline bool target_has_pager(const LoadTarget *target)
{
    return !target->vpe || target->vpe->has_pager;
}

/* load.c */

/* Parses a program, for the room that the target has. */
Status load_check(const LoadTarget *target, Executable *program);

/* Loads it then, with /lib/posix if need be, and describes it in the header. */
Status load_place(const LoadTarget *target, Executable *program,
                  uint64_t *entry);

/* file/accelerator.c */

/* Gives a VPE its StreamSetup, after which it can be started. */
Status load_ports(Vpe *vpe, const int streams[STREAM_PORTS],
                  const char *options, size_t options_size);

/* segments.c */

/* For whatever passes through the parent on its way to the child */
extern uint8_t load_buffer[LOAD_BUFFER_SIZE];

/* Copies or maps them. Those of the program join the StartRanges. */
Status segments_load(const LoadTarget *target, Executable *executable);

#pragma GCC visibility pop

#endif
