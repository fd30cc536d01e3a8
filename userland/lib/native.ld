/*
 * Added to the linker's own script for a native program
 *
 * It keeps the library and the POSIX layer together. No thread switch and no
 * signal handler may break into their code, and their data belongs to one VPE.
 *
 * SPDX-License-Identifier: MIT
 */

SECTIONS {
    .skerry.text : {
        skerry_text_start = .;
        *skerry-native.o(.text .text.*)
        skerry_text_end = .;
    }
} INSERT BEFORE .text;

SECTIONS {
    .skerry.data ALIGN(CONSTANT(COMMONPAGESIZE)) : {
        skerry_data_start = .;
        *skerry-native.o(.data .data.*)
    }
    .skerry.bss : {
        *skerry-native.o(.bss .bss.*)
        *skerry-native.o(.lbss)
        . = ALIGN(CONSTANT(COMMONPAGESIZE));
        skerry_data_end = .;
    }
} INSERT BEFORE .bss;
