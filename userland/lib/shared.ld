/*
 * In place of native.ld, for init, the servers and the shell
 *
 * The library, the POSIX layer and the common parts of musl come first and
 * whole, with their data. So they are the same bytes at the same addresses in
 * each of these programs, and init can map one copy into all of them.
 *
 * SPDX-License-Identifier: MIT
 */

SECTIONS {
    .skerry.text ALIGN(CONSTANT(COMMONPAGESIZE)) : {
        skerry_text_start = .;
        /* This knows the program's entry point and its end. */
        *skerry-native.o(.text.skerry_start)
        . = ALIGN(CONSTANT(COMMONPAGESIZE));
        skerry_shared_start = .;
        KEEP(*skerry-native.o(.text .text.*))
        skerry_text_end = .;
    }
    .common.text : {
        KEEP(*common-libc.o(.text .text.*))
        KEEP(*common-libc.o(.rodata .rodata.*))
        KEEP(*skerry-native.o(.rodata .rodata.*))
        . = ALIGN(CONSTANT(COMMONPAGESIZE));
        skerry_shared_end = .;
    }

    .common.data ALIGN(CONSTANT(COMMONPAGESIZE)) : {
        KEEP(*common-libc.o(.data .data.*))
        KEEP(*common-libc.o(.bss .bss.* COMMON))
        *(.got)
        __init_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        __init_array_end = .;
        __fini_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) .fini_array))
        __fini_array_end = .;
    }
    .skerry.data ALIGN(CONSTANT(COMMONPAGESIZE)) : {
        skerry_data_start = .;
        KEEP(*skerry-native.o(.data .data.*))
    }
    .skerry.bss : {
        KEEP(*skerry-native.o(.bss .bss.*))
        KEEP(*skerry-native.o(.lbss))
        . = ALIGN(CONSTANT(COMMONPAGESIZE));
        skerry_data_end = .;
    }
} INSERT BEFORE .text;
