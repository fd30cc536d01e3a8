/*
 * The entry point of a native program, and the note that marks it as one
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"
#include "util/elf.h"

/* The C library's entry point, and two symbols of the linker's */
extern char _start[];
extern const ElfHeader __ehdr_start;
extern char _end[];

/* From native.ld */
extern char skerry_text_start[], skerry_text_end[];
extern char skerry_data_start[], skerry_data_end[];

const Span posix_layer_text = { (uintptr_t)skerry_text_start,
                                (uintptr_t)skerry_text_end };
const Span posix_layer_data = { (uintptr_t)skerry_data_start,
                                (uintptr_t)skerry_data_end };

__attribute__((used, section(".note.skerry"), aligned(4))) static const struct {
    uint32_t name_size;
    uint32_t description_size;
    uint32_t type;
    char name[8];
} note = { sizeof(NATIVE_NOTE_NAME), 0, NATIVE_NOTE_TYPE, NATIVE_NOTE_NAME };

_Noreturn void skerry_start(void);

/* Nothing has pushed a return address, so the stack is not as C expects it. */
__attribute__((force_align_arg_pointer)) void skerry_start(void)
{
    start_program((uintptr_t)_start,
                  (uintptr_t)&__ehdr_start + __ehdr_start.segments_offset,
                  __ehdr_start.segment_count, (uintptr_t)_end);
}
