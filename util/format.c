/*
 * A small snprintf for freestanding code
 *
 * SPDX-License-Identifier: MIT
 */

#include "util/format.h"
#include "util/macros.h"
#include "util/string.h"

typedef struct Text {
    char *buffer;
    size_t room;
    size_t length;
} Text;

static void text_append(Text *text, const char *bytes, size_t size)
{
    size = min_u64(size, text->room - text->length);
    memcpy(text->buffer + text->length, bytes, size);
    text->length += size;
}

static void text_append_number(Text *text, uint64_t value, char conversion)
{
    unsigned base = conversion == 'x' ? 16 : 10;
    char digits[20];
    size_t first = sizeof(digits);

    if (conversion == 'd' && (int64_t)value < 0) {
        text_append(text, "-", 1);
        value = -value;
    }
    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value > 0);
    text_append(text, digits + first, sizeof(digits) - first);
}

size_t format_text_list(char *buffer, size_t size, const char *format,
                        va_list arguments)
{
    Text text = { .buffer = buffer, .room = size - 1 };

    for (const char *at = format; *at; at++) {
        size_t precision = SIZE_MAX;

        if (*at != '%' || *++at == '%') {
            text_append(&text, at, 1);
            continue;
        }
        if (*at == '.') {
            precision = va_arg(arguments, int);
            at += 2;
        }
        if (*at == 's') {
            const char *string = va_arg(arguments, const char *);
            text_append(&text, string, strnlen(string, precision));
        } else if (*at == 'c') {
            char character = (char)va_arg(arguments, int);
            text_append(&text, &character, 1);
        } else if (*at == 'l' || *at == 'z') {
            text_append_number(&text, va_arg(arguments, uint64_t), *++at);
        } else {
            int64_t number = va_arg(arguments, int);
            text_append_number(&text, *at == 'd' ? number : number & UINT32_MAX,
                               *at);
        }
    }
    buffer[text.length] = '\0';
    return text.length;
}

size_t format_text(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    size_t length;

    va_start(arguments, format);
    length = format_text_list(buffer, size, format, arguments);
    va_end(arguments);
    return length;
}
