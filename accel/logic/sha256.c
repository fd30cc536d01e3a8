/*
 * Prints the SHA-256 digest of its input in hex, and a newline. The logic is
 * Nettle's, unmodified (thesis 6.4).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <skerry/logic.h>

#define BLOCK_SIZE 4096
#define DIGITS BASE16_ENCODE_LENGTH(SHA256_DIGEST_SIZE)

static const char *begin(void *state)
{
    sha256_init(state);
    return NULL;
}

static const char *process(void *state, SkerryBlock *block)
{
    sha256_update(state, block->input_size, block->input);
    return NULL;
}

static const char *finish(void *state, SkerryBlock *block)
{
    uint8_t digest[SHA256_DIGEST_SIZE];
    char *line = block->output;

    sha256_digest(state, sizeof(digest), digest);
    base16_encode_update(line, sizeof(digest), digest);
    line[DIGITS] = '\n';
    block->output_size = DIGITS + 1;
    return NULL;
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .state_size = sizeof(struct sha256_ctx),
    .begin = begin,
    .stream = { .unit = 1,
                .max_input = BLOCK_SIZE,
                .max_output = DIGITS + 1,
                .process = process,
                .finish = finish },
};
