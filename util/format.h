/*
 * A small snprintf for freestanding code
 *
 * It knows %s, %.*s, %c, %d, %u and %x, the last three also with l or z.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_FORMAT_H
#define UTIL_FORMAT_H

#include <stdarg.h>
#include <stddef.h>

/* Both cut the text to fit, end it with a zero, and return its length. */
__attribute__((format(printf, 3, 4))) size_t
format_text(char *buffer, size_t size, const char *format, ...);
size_t format_text_list(char *buffer, size_t size, const char *format,
                        va_list arguments);

#endif
