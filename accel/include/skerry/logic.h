/*
 * The logic of an accelerator (thesis 6.4)
 *
 * A logic is a shared object that defines `skerry_logic`. It only computes: a
 * support module beside it speaks to files, pipes, the pager and the kernel.
 * It runs inside QEMU with all of QEMU's rights, so it is trusted code, but its
 * options and data come from the guest and are not.
 *
 * Each VPE has a state of its own, which starts as zeros and which the machine
 * saves and moves. So keep there all that lasts between two calls, and put no
 * pointer into it.
 *
 * A function returns NULL, or a message that ends the job. The machine copies
 * that at once. A function that is left out has nothing to do.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_LOGIC_H
#define SKERRY_LOGIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SKERRY_LOGIC_VERSION 1

#define SKERRY_MAX_STATE 65536
#define SKERRY_MAX_AREAS 8

/* What one step may store: so many bytes, in so many calls */
#define SKERRY_MAX_STORED 65536
#define SKERRY_MAX_STORES 256

/* Both buffers, like the state, are aligned to 16 bytes. */
typedef struct SkerryBlock {
    const void *input;
    size_t input_size;
    void *output;       /* has room for max_output bytes */
    size_t output_size; /* zero until the logic sets it */
    bool again;         /* set it to be called with this input once more */
} SkerryBlock;

/* Input comes in whole units. A stream that ends within one is an error. */
typedef struct SkerryStream {
    size_t unit;
    size_t max_input; /* of one call; a multiple of the unit */
    size_t max_output;

    const char *(*process)(void *state, SkerryBlock *block);
    /* After the end of the input, with none */
    const char *(*finish)(void *state, SkerryBlock *block);
} SkerryStream;

/*
 * A job's areas of memory: its inputs, then its outputs. An access may fail,
 * say on a page fault. That one and all after it then return false, loads give
 * zeros, and the step is undone, state and all, whatever it returns. Stores
 * take effect when the step ends, so its own loads do not see them.
 */
typedef struct SkerryMemory SkerryMemory;
struct SkerryMemory {
    bool (*load)(SkerryMemory *memory, unsigned area, uint64_t offset,
                 void *data, size_t size);
    bool (*store)(SkerryMemory *memory, unsigned area, uint64_t offset,
                  const void *data, size_t size);
};

typedef struct SkerryRequest {
    unsigned inputs;
    unsigned outputs; /* only these can be stored to */

    /* Gets the size of each input in bytes, and adds those of the outputs. */
    const char *(*plan)(void *state, uint64_t sizes[SKERRY_MAX_AREAS]);
    /* Does a small part of the job. Nothing can interrupt it. */
    const char *(*step)(void *state, SkerryMemory *memory, bool *done);
} SkerryRequest;

typedef struct SkerryLogic {
    uint32_t version; /* SKERRY_LOGIC_VERSION */
    size_t state_size;

    /* For each option in turn. One without "=" has an empty value. */
    const char *(*option)(void *state, const char *name, const char *value);
    /* After the options, and before all else */
    const char *(*begin)(void *state);

    /* Fill in one of the two. */
    SkerryStream stream;
    SkerryRequest request;
} SkerryLogic;

extern const SkerryLogic skerry_logic;

#endif
