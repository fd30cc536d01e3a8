/*
 * The inverse Fourier transform of each tile, as NumPy's ifft2
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tile.h"

static const char *process(void *state, SkerryBlock *block)
{
    const Tile *input = block->input;
    Tile *output = block->output;

    /* Dividing first keeps the sums from overflowing where the result fits. */
    for (size_t i = 0; i < TILE_POINTS; i++) {
        output->points[i].r = input->points[i].r / TILE_POINTS;
        output->points[i].i = input->points[i].i / TILE_POINTS;
    }
    block->output_size = sizeof(Tile);
    return tile_transform(output, output, INVERSE);
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .stream = TILE_STREAM(process),
};
