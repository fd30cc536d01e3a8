/*
 * String functions for guest code, with general registers only
 *
 * QEMU runs a REP instruction on the host's memory, a page at a time. Below
 * LONG_SIZE, a loop over words is faster.
 *
 * SPDX-License-Identifier: MIT
 */

#include <stdint.h>

#include "util/string.h"

typedef uint64_t __attribute__((may_alias, aligned(1))) Word;

#define EACH_BYTE 0x0101010101010101ULL
#define LONG_SIZE 128

static inline void copy_upwards(uint8_t *to, const uint8_t *from, size_t size)
{
    size_t at = 0;

    if (size >= LONG_SIZE) {
        size_t words = size / sizeof(Word);

        __asm__ volatile("rep movsq"
                         : "+D"(to), "+S"(from), "+c"(words)
                         :
                         : "memory");
        size %= sizeof(Word);
    }
    for (; size - at >= sizeof(Word); at += sizeof(Word)) {
        *(Word *)(to + at) = *(const Word *)(from + at);
    }
    for (; at < size; at++) {
        to[at] = from[at];
    }
}

static void copy_downwards(uint8_t *to, const uint8_t *from, size_t size)
{
    while (size >= sizeof(Word)) {
        size -= sizeof(Word);
        *(Word *)(to + size) = *(const Word *)(from + size);
    }
    while (size-- > 0) {
        to[size] = from[size];
    }
}

void *memcpy(void *destination, const void *source, size_t size)
{
    copy_upwards(destination, source, size);
    return destination;
}

void *memmove(void *destination, const void *source, size_t size)
{
    if ((uintptr_t)destination - (uintptr_t)source >= size) {
        copy_upwards(destination, source, size);
    } else {
        copy_downwards(destination, source, size);
    }
    return destination;
}

void *memset(void *destination, int byte, size_t size)
{
    uint8_t *to = destination;
    uint64_t word = (uint8_t)byte * EACH_BYTE;
    size_t at = 0;

    if (size >= LONG_SIZE) {
        size_t words = size / sizeof(Word);

        __asm__ volatile("rep stosq"
                         : "+D"(to), "+c"(words)
                         : "a"(word)
                         : "memory");
        size %= sizeof(Word);
    }
    for (; size - at >= sizeof(Word); at += sizeof(Word)) {
        *(Word *)(to + at) = word;
    }
    for (; at < size; at++) {
        to[at] = (uint8_t)byte;
    }
    return destination;
}

int memcmp(const void *a, const void *b, size_t size)
{
    const uint8_t *left = a;
    const uint8_t *right = b;
    size_t at = 0;

    while (size - at >= sizeof(Word) &&
           *(const Word *)(left + at) == *(const Word *)(right + at)) {
        at += sizeof(Word);
    }
    for (; at < size; at++) {
        if (left[at] != right[at]) {
            return left[at] - right[at];
        }
    }
    return 0;
}

void *memchr(const void *bytes, int byte, size_t size)
{
    for (const uint8_t *at = bytes; size > 0; at++, size--) {
        if (*at == (uint8_t)byte) {
            return (void *)at;
        }
    }
    return NULL;
}

/* It reads whole aligned words, none of which reaches into another page. */
size_t strnlen(const char *string, size_t limit)
{
    size_t before = (uintptr_t)string % sizeof(Word);
    uint64_t padding = (1ULL << 8 * before) - 1;

    for (size_t length = 0; length < limit; before = padding = 0) {
        uint64_t word = *(const Word *)(string + length - before) | padding;

        /* The lowest bit that is set lies in the first byte that is zero. */
        uint64_t zeros = (word - EACH_BYTE) & ~word & EACH_BYTE << 7;

        if (zeros) {
            length += __builtin_ctzll(zeros) / 8 - before;
            return length < limit ? length : limit;
        }
        length += sizeof(Word) - before;
    }
    return limit;
}

size_t strlen(const char *string)
{
    return strnlen(string, SIZE_MAX);
}

int strcmp(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return (uint8_t)*a - (uint8_t)*b;
}
