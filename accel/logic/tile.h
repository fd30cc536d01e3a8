/*
 * What fft, mul and ifft work on (thesis 8.5): 32 x 32 complex float32, row by
 * row. The transform is KISS FFT's, unmodified (thesis 6.4).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef ACCEL_LOGIC_TILE_H
#define ACCEL_LOGIC_TILE_H

#include <kiss_fftnd.h>
#include <skerry/logic.h>

#define TILE_SIDE 32
#define TILE_POINTS (TILE_SIDE * TILE_SIDE)

typedef struct Tile {
    kiss_fft_cpx points[TILE_POINTS];
} Tile;

_Static_assert(sizeof(Tile) == 8192, "KISS FFT must be built for float");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a stream is little-endian");

/* The stream of a logic that makes one tile of each */
#define TILE_STREAM(function)                              \
    {                                                      \
        .unit = sizeof(Tile), .max_input = sizeof(Tile),   \
        .max_output = sizeof(Tile), .process = (function), \
    }

typedef enum Direction {
    FORWARD,
    INVERSE,
} Direction;

/*
 * Does not scale, in either direction. The tiles may be the same one. A plan
 * holds pointers and working space, so it can neither be part of a state nor be
 * shared between accelerators.
 */
static inline const char *tile_transform(const Tile *input, Tile *output,
                                         Direction direction)
{
    static const int sides[] = { TILE_SIDE, TILE_SIDE };
    kiss_fftnd_cfg plan =
        kiss_fftnd_alloc(sides, 2, direction == INVERSE, NULL, NULL);

    if (!plan) {
        return "the host is out of memory";
    }
    kiss_fftnd(plan, input->points, output->points);
    kiss_fft_free(plan);
    return NULL;
}

#endif
