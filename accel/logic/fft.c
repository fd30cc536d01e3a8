/*
 * The Fourier transform of each tile, as NumPy's fft2
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tile.h"

static const char *process(void *state, SkerryBlock *block)
{
    block->output_size = sizeof(Tile);
    return tile_transform(block->input, block->output, FORWARD);
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .stream = TILE_STREAM(process),
};
