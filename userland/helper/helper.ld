/* The helper's image. Code has pages of its own, or QEMU would slow stores. */

#include "abi/layout.h"

ENTRY(helper_entry)

SECTIONS {
    . = LAYOUT_HELPER;
    .text : { *(.text .text.*) *(.rodata .rodata.*) }
    .data : ALIGN(LAYOUT_PAGE_SIZE) { *(.data .data.*) }
    .bss : { *(.bss .bss.*) }

    /DISCARD/ : { *(.note.*) *(.comment) }
}

ASSERT(ADDR(.bss) + SIZEOF(.bss) <= LAYOUT_HELPER_END, "the helper is too large")
