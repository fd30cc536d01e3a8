/* The helper's image. All paged cores share the pages of its code. */

#include "abi/layout.h"

ENTRY(helper_entry)

SECTIONS {
    . = LAYOUT_HELPER;
    .text : { *(.text .text.*) *(.rodata .rodata.*) }
    . = LAYOUT_HELPER_DATA;
    .data : { *(.data .data.*) }
    .bss : { *(.bss .bss.*) }

    /DISCARD/ : { *(.note.*) *(.comment) }
}

ASSERT(ADDR(.bss) + SIZEOF(.bss) <= LAYOUT_HELPER_END, "the helper is too large")
