/*
 * Scripts in memory and a sample directory, for the shell's tests and fuzzer
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_SHELL_SUPPORT_H
#define TESTS_UNIT_SHELL_SUPPORT_H

#include "tests/unit/assertions.h"
#include "userland/shell/syntax/parser.h"

/* A lexer that reads from memory */
typedef struct Script {
    StreamSource source;
    Lexer lexer;
    List chains;
} Script;

void script_open(Script *script, const char *bytes, size_t size);
void script_close(Script *script);

/*
 * A group's set-up and teardown. They work in a new directory that has these
 * files, and in a locale with UTF-8:
 *
 *   a.txt  b.txt  "two words"  "it's"  café  cafè  .hidden  [x]
 *   bin/sort*  bin/sorry*  bin/source.c  docs/guide
 */
int enter_sample_directory(void **state);
int leave_sample_directory(void **state);

/* Compares, and frees `actual`. */
void assert_text(Text *actual, const char *expected);

/* Writes each string in angle brackets. */
void describe_strings(Text *text, const Strings *strings);

#endif
