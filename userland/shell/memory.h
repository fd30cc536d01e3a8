/*
 * What the shell keeps on its heap: growing strings, and lists of strings
 *
 * Zeroed memory is an empty one of each. No function here fails: a shell that
 * has run out of memory says so and exits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_MEMORY_H
#define SHELL_MEMORY_H

#include <stdarg.h>

#include "util/list.h"

#define PRINTF_LIKE(position) \
    __attribute__((format(printf, position, (position) + 1)))

__attribute__((noreturn)) void out_of_memory(void);

/* Returns zeroed memory. */
void *allocate(size_t size);
char *string_copy(const char *string);
PRINTF_LIKE(1) char *string_format(const char *format, ...);

/* Accepts decimal digits and nothing else, up to INT_MAX. */
bool string_to_number(const char *string, int *number);

typedef struct Text {
    char *bytes;
    size_t length;
    size_t capacity;
} Text;

/* Never NULL, and valid until the text changes */
const char *text_string(const Text *text);
void text_insert(Text *text, size_t at, const char *bytes, size_t length);
void text_erase(Text *text, size_t from, size_t to);
void text_add(Text *text, char byte);
void text_append(Text *text, const char *string);
PRINTF_LIKE(2) void text_printf(Text *text, const char *format, ...);
void text_vprintf(Text *text, const char *format, va_list arguments);
void text_clear(Text *text);
void text_free(Text *text);

/* Empties the text and returns what it held, for the caller to free. */
char *text_take(Text *text);

/* Unless it is empty, `items` ends in NULL as an argv does. */
typedef struct Strings {
    char **items;
    size_t count;
    size_t capacity;
} Strings;

/* The list takes over the string. */
void strings_add(Strings *strings, char *string);
void strings_add_copy(Strings *strings, const char *string);
void strings_remove(Strings *strings, size_t index);
void strings_sort(Strings *strings);
void strings_free(Strings *strings);

#endif
