/*
 * UTF-8 text: its byte-order mark, and cutting it between two characters
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_UTF8_H
#define UTIL_UTF8_H

#include <stdbool.h>
#include <stddef.h>

#include "util/string.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The size of the mark that a text of that size begins with, or zero */
static inline size_t utf8_mark_size(const char *text, size_t size)
{
    size_t mark = sizeof(BYTE_ORDER_MARK) - 1;

    return size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
}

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
