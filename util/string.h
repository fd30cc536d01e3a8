/*
 * The few functions of <string.h> that freestanding code uses
 *
 * util/string.c defines them for guest code, without touching SSE registers.
 * On the host they are the C library's.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_STRING_H
#define UTIL_STRING_H

#if __STDC_HOSTED__
#include <string.h>
#else
#include <stddef.h>

void *memcpy(void *destination, const void *source, size_t size);
void *memmove(void *destination, const void *source, size_t size);
void *memset(void *destination, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
void *memchr(const void *bytes, int byte, size_t size);
size_t strlen(const char *string);
size_t strnlen(const char *string, size_t limit);
int strcmp(const char *a, const char *b);
#endif

#endif
