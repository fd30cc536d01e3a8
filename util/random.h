/*
 * Random bytes from an x86 core's own generator
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_RANDOM_H
#define UTIL_RANDOM_H

#include "util/macros.h"
#include "util/string.h"

static inline uint64_t random_word(void)
{
    uint64_t word;

    /* A clear carry flag says that no number was ready yet. */
    __asm__ volatile("1: rdrand %0\n\tjnc 1b" : "=r"(word) : : "cc");
    return word;
}

static inline void random_fill(void *buffer, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = random_word();

        memcpy((uint8_t *)buffer + at, &word, min_u64(sizeof(word), size - at));
    }
}

#endif
