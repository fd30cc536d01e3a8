/*
 * Machine code as data, for a case to put where it likes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_ASSEMBLY_H
#define TESTS_GUEST_ASSEMBLY_H

/* A constant, for the assembler */
#define TEXT(value) #value
#define NUMBER(macro) "(" TEXT(macro) ")"

/* Position-independent code, from NAME to NAME_end */
#define CODE(name, text)                                         \
    extern const char name[], name##_end[];                      \
    __asm__(".pushsection .rodata\n" #name ":\n" text "\n" #name \
            "_end:\n.code64\n.popsection")

#endif
