/*
 * Two small stream logics, whose output does not depend on the size of a block
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <ctype.h>
#include <stdio.h>

#include "logics.h"
#include "machine.h"

static const char *shout_option(void *state, const char *name,
                                const char *value)
{
    *(unsigned *)state += strlen(value);
    return strcmp(name, "add") == 0 ? NULL : "no such option";
}

/* It uses up the block's fields, as a logic may. */
static const char *shout_block(void *state, SkerryBlock *block)
{
    assert_in_range(block->input_size, 4, 16);
    assert_int_equal(block->input_size % 4, 0);
    *(unsigned *)state += block->input_size;
    block->output_size = block->input_size;
    for (; block->input_size > 0; block->input_size--) {
        char letter = *(const char *)block->input++;

        if (letter == '!') {
            return "it is loud already";
        }
        *(char *)block->output++ = (char)toupper(letter);
    }
    return NULL;
}

static const char *shout_count(void *state, SkerryBlock *block)
{
    block->output_size =
        snprintf(block->output, 16, "[%02u]", *(unsigned *)state);
    return NULL;
}

const SkerryLogic shout = {
    .state_size = sizeof(unsigned),
    .option = shout_option,
    .stream = { 4, 16, 16, shout_block, shout_count },
};

static const char *stutter_pair(void *state, SkerryBlock *block)
{
    size_t *position = state;

    assert_true(*position < block->input_size);
    memcpy(block->output, block->input + *position, 2);
    memcpy(block->output + 2, block->input + *position, 2);
    block->output_size = 4;
    *position = (*position + 2) % block->input_size;
    block->again = *position != 0;
    return NULL;
}

const SkerryLogic stutter = {
    .state_size = sizeof(size_t),
    .stream = { 2, 6, 4, stutter_pair, NULL },
};
