/*
 * Work that only keeps a core busy
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_COMPUTE_H
#define BENCH_COMPUTE_H

/*
 * A round is about 12 instructions, of a xorshift generator. That never reaches
 * zero, so this returns 0.
 */
static inline int compute(unsigned long rounds)
{
    unsigned long state = 1;

    while (rounds-- > 0) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    return state == 0;
}

#endif
