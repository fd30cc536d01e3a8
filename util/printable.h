/*
 * Showing a name that another program has chosen
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_PRINTABLE_H
#define UTIL_PRINTABLE_H

#include <stdbool.h>
#include <stddef.h>

/* UTF-8 has a second set of control characters, from U+0080 to U+009F. */
static inline bool is_high_control(const unsigned char *text)
{
    return text[0] == 0xc2 && text[1] >= 0x80 && text[1] < 0xa0;
}

/*
 * Puts question marks in place of all that would steer a terminal, or pass for
 * a further line. Returns the text.
 */
static inline char *make_printable(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (is_high_control(at)) {
            at[0] = at[1] = '?';
        } else if (*at < ' ' || *at == 0x7f) {
            *at = '?';
        }
    }
    return text;
}

#endif
