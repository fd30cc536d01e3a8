/*
 * The entry point of /lib/posix, which the loader puts beside a Linux program
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"

extern char _end[]; /* the linker's */

const Span posix_layer_text = { LAYOUT_POSIX, LAYOUT_POSIX_END };
const Span posix_layer_data = { LAYOUT_POSIX, (uintptr_t)_end };

_Noreturn void skerry_start(void);

/* Nothing has pushed a return address, so the stack is not as C expects it. */
__attribute__((force_align_arg_pointer)) void skerry_start(void)
{
    const StartHeader *header = &START_INFO->header;

    start_program(header->entry, header->segments, header->segment_count,
                  header->end);
}
