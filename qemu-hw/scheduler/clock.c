/*
 * The machine's time, and the noise that a seed adds to it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "migration/vmstate.h"
#include "qemu/timer.h"
#include "system/cpu-timers.h"
#include "tcg/rdrand-hook.h"

#include "clock.h"

#define MAX_LATENCY_ORDER 12
#define SEEDED_EPOCH_SECONDS 1700000000
#define SECONDS_PER_YEAR (365 * 24 * 3600)

/* A snapshot has how many numbers were drawn, and this bounds their replay. */
#define DRAWS_PER_GENERATOR (1U << 24)

/* A sequence of random numbers that can be entered at any place */
typedef struct Sequence {
    uint64_t seed;
    uint64_t drawn;
    GRand *generator; /* NULL until the next number is wanted */
} Sequence;

typedef struct Clock {
    bool is_seeded;
    uint64_t epoch;
    uint64_t idle_time;
    Sequence noise;
    Sequence rdrand;
} Clock;

static Clock machine;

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

/* Without a seed the wall clock is the host's, as after a laptop's sleep. */
static int clock_post_load(void *opaque, int version)
{
    sequence_leave(&machine.noise);
    sequence_leave(&machine.rdrand);
    if (!machine.is_seeded) {
        machine.epoch = qemu_clock_get_ns(QEMU_CLOCK_HOST) - skerry_now();
    }
    return 0;
}

/* QEMU's own clocks, and its count of instructions, are loaded before it. */
static const VMStateField clock_state_fields[] = {
    VMSTATE_UINT64(idle_time, Clock),
    VMSTATE_UINT64(noise.drawn, Clock),
    VMSTATE_UINT64(rdrand.drawn, Clock),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription clock_state = {
    .name = "skerry-clock",
    .post_load = clock_post_load,
    .fields = clock_state_fields,
};

static uint64_t draw_for_rdrand(void)
{
    return sequence_draw_two(&machine.rdrand);
}

void skerry_clock_init(bool seeded, uint64_t seed)
{
    machine.is_seeded = seeded;
    machine.epoch = seeded ? (SEEDED_EPOCH_SECONDS + seed % SECONDS_PER_YEAR) *
                                 NANOSECONDS_PER_SECOND
                           : qemu_clock_get_ns(QEMU_CLOCK_HOST);
    if (seeded) {
        Sequence first = { .seed = seed };

        machine.rdrand.seed = sequence_draw_two(&first);
        sequence_leave(&first);
        machine.noise.seed = seed;
        x86_rdrand_hook = draw_for_rdrand;
    }
    vmstate_register(NULL, 0, &clock_state, &machine);
}

bool skerry_is_seeded(void)
{
    return machine.is_seeded;
}

uint64_t skerry_seed(void)
{
    return machine.noise.seed;
}

uint64_t skerry_now(void)
{
    return machine.is_seeded ? icount_get_raw() + machine.idle_time
                             : qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

uint64_t skerry_epoch(void)
{
    return machine.epoch;
}

void skerry_skip_time(uint64_t time)
{
    machine.idle_time += time;
}

uint64_t skerry_idle_time(void)
{
    return machine.idle_time;
}

bool noise_is_on(void)
{
    return machine.noise.seed != 0;
}

static uint32_t noise_below(uint32_t limit)
{
    return sequence_draw(&machine.noise) % limit;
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
    return 1 + sequence_draw(&machine.noise) % remaining;
}
