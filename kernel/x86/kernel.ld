/* The kernel's image. Code has pages of its own, or QEMU would slow stores. */

#include "kernel/x86/core.h"

ENTRY(physical_entry)

SECTIONS {
    . = KERNEL_BASE + KERNEL_LOAD_ADDRESS;
    .text : AT(KERNEL_LOAD_ADDRESS) { *(.text .text.*) }
    .rodata : ALIGN(4096) { *(.rodata .rodata.*) }
    .data : ALIGN(4096) { *(.data .data.*) }

    .bss : { *(.bss .bss.*) }

    /DISCARD/ : { *(.note.*) *(.comment) }
}

ASSERT(ADDR(.bss) + SIZEOF(.bss) - KERNEL_BASE <= 80M, "the kernel is too large")

physical_entry = kernel_entry - KERNEL_BASE;
