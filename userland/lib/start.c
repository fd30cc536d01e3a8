/*
 * From the first instruction to the POSIX layer, which enters the program
 *
 * Every process pays for translating this path, so it is short and, except in
 * init, sends no message.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"

uint64_t start_program_end;

/* The kernel leaves init's StartInfo all zeros. */
static void describe_init(StartHeader *header)
{
    VpeInfo info;

    if (SYSCALL_QUERY(inspect_vpe, &info, .vpe = SEL_VPE) != ERR_NONE) {
        __builtin_trap();
    }
    header->id = info.id;
    header->endpoints = info.endpoints;
}

void start_program(uint64_t entry, uint64_t segments, uint64_t segment_count,
                   uint64_t end)
{
    StartHeader *header = &START_INFO->header;
    char *strings = START_INFO->strings;

    if (header->endpoints == 0) {
        describe_init(header);
    }
    start_program_end = end;
    vfs_start(START_INFO->files, header->files_size);
    posix_start(&(PosixProgram){
        .entry = entry,
        .segments = segments,
        .segment_count = segment_count,
        .end = end,
        .path = strings,
        .arguments = strings + header->arguments_offset,
        .argument_count = header->argument_count,
        .environment = strings + header->environment_offset,
        .environment_count = header->environment_count,
    });
}
