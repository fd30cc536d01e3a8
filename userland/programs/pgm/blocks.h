/*
 * How pgm-split and pgm-join cover an image with blocks (thesis 8.5)
 *
 * A convolution through the FFT wraps around at a block's border, which spoils
 * as many pixels as the kernel reaches from its centre. So a block has a margin
 * all round that overlaps its neighbours, and only its interior is kept. The
 * interiors tile the image from the top left, band by band.
 *
 * Floating point is slow under emulation, so both programs handle a float32 as
 * its bits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PGM_BLOCKS_H
#define PGM_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

#define BLOCK_SIDE 32
#define DEFAULT_MARGIN 4
#define MAX_MARGIN (BLOCK_SIDE / 2 - 1)

typedef struct Point {
    uint32_t real;
    uint32_t imaginary;
} Point;

typedef struct Block {
    Point points[BLOCK_SIDE][BLOCK_SIDE];
} Block;

static inline size_t interior_side(size_t margin)
{
    return BLOCK_SIDE - 2 * margin;
}

static inline size_t blocks_across(size_t pixels, size_t margin)
{
    return (pixels + interior_side(margin) - 1) / interior_side(margin);
}

#endif
