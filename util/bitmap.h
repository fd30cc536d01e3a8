/*
 * Bitmaps, in which runs of bits are found and changed a word at a time
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_BITMAP_H
#define UTIL_BITMAP_H

#include "util/macros.h"

#define BITMAP_WORD_BITS 64
#define BITMAP_WORDS(bits) (((bits) + BITMAP_WORD_BITS - 1) / BITMAP_WORD_BITS)

/* The first bit from `bit` on that is set, or clear; `end` if none is. */
static inline uint64_t bitmap_find(const uint64_t *words, uint64_t bit,
                                   uint64_t end, bool is_set)
{
    while (bit < end) {
        uint64_t word = words[bit / BITMAP_WORD_BITS];
        uint64_t rest = (is_set ? word : ~word) >> bit % BITMAP_WORD_BITS;

        if (rest) {
            return min_u64(bit + __builtin_ctzll(rest), end);
        }
        bit = align_down(bit, BITMAP_WORD_BITS) + BITMAP_WORD_BITS;
    }
    return end;
}

/* The first of `count` clear bits in a row; `end` if there are not so many. */
static inline uint64_t bitmap_find_room(const uint64_t *words, uint64_t bit,
                                        uint64_t end, uint64_t count)
{
    while (range_fits(bit, count, end)) {
        uint64_t obstacle = bitmap_find(words, bit, bit + count, true);

        if (obstacle == bit + count) {
            return bit;
        }
        bit = bitmap_find(words, obstacle, end, false);
    }
    return end;
}

static inline void bitmap_flip(uint64_t *words, uint64_t bit, uint64_t count)
{
    while (count > 0) {
        uint64_t shift = bit % BITMAP_WORD_BITS;
        uint64_t bits = min_u64(count, BITMAP_WORD_BITS - shift);
        uint64_t ones = UINT64_MAX >> (BITMAP_WORD_BITS - bits);

        words[bit / BITMAP_WORD_BITS] ^= ones << shift;
        bit += bits;
        count -= bits;
    }
}

#endif
