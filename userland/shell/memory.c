/*
 * What the shell keeps on its heap: growing strings, and lists of strings
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void out_of_memory(void)
{
    (void)fputs("shell: out of memory\n", stderr);
    exit(2);
}

static void *checked(void *memory)
{
    if (!memory) {
        out_of_memory();
    }
    return memory;
}

void *allocate(size_t size)
{
    return checked(calloc(1, size));
}

char *string_copy(const char *string)
{
    return checked(strdup(string));
}

char *string_format(const char *format, ...)
{
    Text text = { 0 };
    va_list arguments;

    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    return text_take(&text);
}

bool string_to_number(const char *string, int *number)
{
    if (!*string || string[strspn(string, "0123456789")]) {
        return false;
    }
    long value = strtol(string, NULL, 10);

    if (value > INT_MAX) {
        return false;
    }
    *number = (int)value;
    return true;
}

const char *text_string(const Text *text)
{
    return text->bytes ? text->bytes : "";
}

/* Makes room for `length` more bytes and the zero after them. */
static void text_reserve(Text *text, size_t length)
{
    if (!text->bytes || text->length + length >= text->capacity) {
        text->capacity = 2 * (text->length + length) + 32;
        text->bytes = checked(realloc(text->bytes, text->capacity));
        text->bytes[text->length] = '\0';
    }
}

void text_insert(Text *text, size_t at, const char *bytes, size_t length)
{
    text_reserve(text, length);
    memmove(text->bytes + at + length, text->bytes + at, text->length - at + 1);
    memcpy(text->bytes + at, bytes, length);
    text->length += length;
}

void text_erase(Text *text, size_t from, size_t to)
{
    if (from < to) {
        memmove(text->bytes + from, text->bytes + to, text->length - to + 1);
        text->length -= to - from;
    }
}

void text_add(Text *text, char byte)
{
    text_reserve(text, 1);
    text->bytes[text->length++] = byte;
    text->bytes[text->length] = '\0';
}

void text_append(Text *text, const char *string)
{
    text_insert(text, text->length, string, strlen(string));
}

void text_printf(Text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_vprintf(Text *text, const char *format, va_list arguments)
{
    char *string;

    if (vasprintf(&string, format, arguments) < 0) {
        out_of_memory();
    }
    text_append(text, string);
    free(string);
}

void text_clear(Text *text)
{
    text_erase(text, 0, text->length);
}

void text_free(Text *text)
{
    free(text->bytes);
    *text = (Text){ 0 };
}

char *text_take(Text *text)
{
    char *string = text->bytes ? text->bytes : string_copy("");

    *text = (Text){ 0 };
    return string;
}

void strings_add(Strings *strings, char *string)
{
    if (strings->count + 1 >= strings->capacity) {
        strings->capacity = 2 * strings->capacity + 8;
        strings->items = checked(
            reallocarray(strings->items, strings->capacity, sizeof(char *)));
    }
    strings->items[strings->count++] = string;
    strings->items[strings->count] = NULL;
}

void strings_add_copy(Strings *strings, const char *string)
{
    strings_add(strings, string_copy(string));
}

void strings_remove(Strings *strings, size_t index)
{
    free(strings->items[index]);
    memmove(&strings->items[index], &strings->items[index + 1],
            (strings->count - index) * sizeof(char *));
    strings->count--;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(Strings *strings)
{
    if (strings->count > 1) {
        qsort(strings->items, strings->count, sizeof(char *), compare_strings);
    }
}

void strings_free(Strings *strings)
{
    for (size_t i = 0; i < strings->count; i++) {
        free(strings->items[i]);
    }
    free(strings->items);
    *strings = (Strings){ 0 };
}
