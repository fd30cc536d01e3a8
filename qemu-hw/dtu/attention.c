/*
 * A supervisor's lines of attention
 *
 * There is one for each element, which is high while that has events to report.
 * So a report needs no slot, and none is ever lost. The supervisor's own line
 * is that of its alert. A sleep or a fetch names one line at a time, in turn.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

#define WORD_BITS 64

_Static_assert(DTU_ELEMENTS / WORD_BITS <= 64, "words_in_use has room");

void dtu_set_attention(Dtu *dtu, unsigned element, bool wanted)
{
    DtuAttention *attention = &dtu->state.attention;
    unsigned word = element / WORD_BITS;

    if (wanted) {
        attention->elements[word] |= 1ULL << element % WORD_BITS;
        attention->words_in_use |= 1ULL << word;
        dtu_wake_sleepers(dtu);
        return;
    }
    attention->elements[word] &= ~(1ULL << element % WORD_BITS);
    if (!attention->elements[word]) {
        attention->words_in_use &= ~(1ULL << word);
    }
}

static unsigned line_after(const DtuAttention *attention, unsigned last)
{
    unsigned word = last / WORD_BITS;
    uint64_t lines = attention->elements[word] & (~1ULL << last % WORD_BITS);

    if (!lines) {
        uint64_t later = attention->words_in_use & (~1ULL << word);

        word = __builtin_ctzll(later ?: attention->words_in_use);
        lines = attention->elements[word];
    }
    return word * WORD_BITS + __builtin_ctzll(lines);
}

/* Some line is high. */
unsigned dtu_next_attention(Dtu *dtu)
{
    DtuAttention *attention = &dtu->state.attention;

    attention->last = line_after(attention, attention->last);
    if (attention->last == dtu->element) {
        dtu_set_attention(dtu, dtu->element, false);
    }
    return attention->last;
}
