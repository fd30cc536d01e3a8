/*
 * Rotates the ASCII letters by 13 places, and leaves all other bytes alone
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <skerry/logic.h>

#define BLOCK_SIZE 4096

static uint8_t rotate(uint8_t byte)
{
    unsigned place = (byte | 0x20U) - 'a';

    /* Without a branch, which the host would mispredict */
    return byte + 13 * (place < 13) - 13 * (place - 13 < 13);
}

static const char *process(void *state, SkerryBlock *block)
{
    const uint8_t *input = block->input;
    uint8_t *output = block->output;

    for (size_t i = 0; i < block->input_size; i++) {
        output[i] = rotate(input[i]);
    }
    block->output_size = block->input_size;
    return NULL;
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .stream = { .unit = 1,
                .max_input = BLOCK_SIZE,
                .max_output = BLOCK_SIZE,
                .process = process },
};
