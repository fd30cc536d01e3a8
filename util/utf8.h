/*
 * Cutting UTF-8 text between two characters
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_UTF8_H
#define UTIL_UTF8_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the byte is a character's second or a later one */
static inline bool utf8_is_continuation(unsigned char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The longest start of up to `length` bytes. It reads text[length] too. */
static inline size_t utf8_cut(const char *text, size_t length)
{
    while (length > 0 && utf8_is_continuation(text[length])) {
        length--;
    }
    return length;
}

#endif
