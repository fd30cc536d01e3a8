/*
 * A fast Fourier transform of one dimension, and any size (thesis 6.7.2)
 *
 * This is radix 2 with decimation in time, in place in the output. The first
 * pass gathers each block of the input in bit-reversed order and transforms it.
 * Each further pass joins pairs of transforms into one of twice the length. A
 * step does one block, or one from each half of a pair.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <complex.h>

#include "arrays.h"

#define BLOCK_POINTS 64

enum {
    SIGNAL,
    SPECTRUM
};

typedef double complex Point;

typedef struct Transform {
    uint64_t points;
    uint64_t length; /* of the transforms that the passes so far have left */
    uint64_t done;   /* points, in this pass */
} Transform;

static const char *plan(void *state, uint64_t sizes[SKERRY_MAX_AREAS])
{
    static const Element elements[] = { { "points", sizeof(Point) }, { 0 } };
    Transform *transform = state;
    const char *complaint = count_elements(elements, sizes, &transform->points);

    if (complaint) {
        return complaint;
    }
    if (transform->points & (transform->points - 1)) {
        return complain("the number of points, %" PRIu64
                        ", is not a power of two",
                        transform->points);
    }
    sizes[SPECTRUM] = sizes[SIGNAL];
    return NULL;
}

static uint64_t reverse_bits(uint64_t index, uint64_t points)
{
    uint64_t reversed = 0;

    for (uint64_t bit = 1; bit < points; bit *= 2) {
        reversed = reversed * 2 + ((index & bit) != 0);
    }
    return reversed;
}

/* Joins `count` points, from `first` on, of two transforms of that length. */
static void butterflies(Point *even, Point *odd, size_t count, uint64_t first,
                        uint64_t length)
{
    for (size_t i = 0; i < count; i++) {
        double angle = -M_PI * (double)(first + i) / (double)length;
        Point turned = (cos(angle) + sin(angle) * I) * odd[i];

        odd[i] = even[i] - turned;
        even[i] += turned;
    }
}

static void transform_block(Transform *transform, SkerryMemory *memory)
{
    size_t count = at_most(transform->points, BLOCK_POINTS);
    Point block[BLOCK_POINTS];

    for (size_t i = 0; i < count; i++) {
        uint64_t source = reverse_bits(transform->done + i, transform->points);

        if (!LOAD(memory, SIGNAL, source, &block[i], 1)) {
            return;
        }
    }
    for (size_t length = 1; length < count; length *= 2) {
        for (Point *pair = block; pair < block + count; pair += 2 * length) {
            butterflies(pair, pair + length, length, 0, length);
        }
    }
    STORE(memory, SPECTRUM, transform->done, block, count);
    transform->done += count;
}

static void join_blocks(Transform *transform, SkerryMemory *memory)
{
    uint64_t length = transform->length;
    uint64_t within = transform->done / 2 % length;
    uint64_t first = transform->done - within;
    Point even[BLOCK_POINTS];
    Point odd[BLOCK_POINTS];

    if (!LOAD(memory, SPECTRUM, first, even, BLOCK_POINTS) ||
        !LOAD(memory, SPECTRUM, first + length, odd, BLOCK_POINTS)) {
        return;
    }
    butterflies(even, odd, BLOCK_POINTS, within, length);
    STORE(memory, SPECTRUM, first, even, BLOCK_POINTS);
    STORE(memory, SPECTRUM, first + length, odd, BLOCK_POINTS);
    transform->done += 2UL * BLOCK_POINTS;
}

static const char *step(void *state, SkerryMemory *memory, bool *done)
{
    Transform *transform = state;

    if (transform->length > 0) {
        join_blocks(transform, memory);
    } else if (transform->points > 0) {
        transform_block(transform, memory);
    }
    if (transform->done == transform->points) {
        transform->length =
            transform->length ? 2 * transform->length : BLOCK_POINTS;
        transform->done = 0;
    }
    *done = transform->length >= transform->points;
    return NULL;
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .state_size = sizeof(Transform),
    .request = { .inputs = 1, .outputs = 1, .plan = plan, .step = step },
};
