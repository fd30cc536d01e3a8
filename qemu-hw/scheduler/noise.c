/*
 * What a seed decides: the noise in the machine's timing, and RDRAND's numbers
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "migration/vmstate.h"
#include "tcg/rdrand-hook.h"

#include "noise.h"

#define MAX_LATENCY_ORDER 12

/* A snapshot has how many numbers were drawn, and this bounds their replay. */
#define DRAWS_PER_GENERATOR (1U << 24)

/* A sequence of random numbers that can be entered at any place */
typedef struct Sequence {
    uint64_t seed;
    uint64_t drawn;
    GRand *generator; /* NULL until the next number is wanted */
} Sequence;

typedef struct Noise {
    Sequence timing;
    Sequence rdrand;
} Noise;

static Noise noise;

static void sequence_enter(Sequence *sequence)
{
    uint32_t lap = sequence->drawn / DRAWS_PER_GENERATOR;
    const uint32_t words[] = { sequence->seed, sequence->seed >> 32, lap };

    sequence->generator = g_rand_new_with_seed_array(words, lap ? 3 : 2);
    for (unsigned i = 0; i < sequence->drawn % DRAWS_PER_GENERATOR; i++) {
        g_rand_int(sequence->generator);
    }
}

static void sequence_leave(Sequence *sequence)
{
    if (sequence->generator) {
        g_rand_free(sequence->generator);
        sequence->generator = NULL;
    }
}

static uint32_t sequence_draw(Sequence *sequence)
{
    uint32_t number;

    if (!sequence->generator) {
        sequence_enter(sequence);
    }
    number = g_rand_int(sequence->generator);
    if (++sequence->drawn % DRAWS_PER_GENERATOR == 0) {
        sequence_leave(sequence);
    }
    return number;
}

static uint64_t sequence_draw_two(Sequence *sequence)
{
    uint64_t low = sequence_draw(sequence);

    return low | (uint64_t)sequence_draw(sequence) << 32;
}

static int noise_post_load(void *opaque, int version)
{
    sequence_leave(&noise.timing);
    sequence_leave(&noise.rdrand);
    return 0;
}

static const VMStateField noise_state_fields[] = {
    VMSTATE_UINT64(timing.drawn, Noise),
    VMSTATE_UINT64(rdrand.drawn, Noise),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription noise_state = {
    .name = "skerry-noise",
    .post_load = noise_post_load,
    .fields = noise_state_fields,
};

static uint64_t draw_for_rdrand(void)
{
    return sequence_draw_two(&noise.rdrand);
}

void noise_init(uint64_t seed)
{
    Sequence first = { .seed = seed };

    noise.timing.seed = seed;
    noise.rdrand.seed = sequence_draw_two(&first);
    sequence_leave(&first);
    x86_rdrand_hook = draw_for_rdrand;
    vmstate_register(NULL, 0, &noise_state, &noise);
}

bool noise_is_on(void)
{
    return noise.timing.seed != 0;
}

static uint32_t noise_below(uint32_t limit)
{
    return sequence_draw(&noise.timing) % limit;
}

bool noise_coin(void)
{
    return noise_below(2);
}

uint64_t noise_of_order(unsigned lowest, unsigned highest)
{
    uint32_t base = 1U << (lowest + noise_below(highest - lowest));

    return base + noise_below(base);
}

uint64_t noise_latency(void)
{
    return !noise_is_on() || noise_coin()
               ? 0
               : noise_of_order(0, MAX_LATENCY_ORDER);
}

uint64_t noise_packet_size(uint64_t remaining)
{
    if (!noise_is_on() || remaining < 2 || noise_coin()) {
        return remaining;
    }
    return 1 + sequence_draw(&noise.timing) % remaining;
}
