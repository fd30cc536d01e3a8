/*
 * The machine's time, and the noise that a seed adds to it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "system/cpu-timers.h"

#include "clock.h"

#define MAX_LATENCY_ORDER 12
#define SEEDED_EPOCH_SECONDS 1700000000
#define SECONDS_PER_YEAR (365 * 24 * 3600)

static bool is_seeded;
static uint64_t epoch;
static uint64_t idle_time;
static GRand *noise;

void skerry_clock_init(bool seeded, uint64_t seed)
{
    const uint32_t seed_words[] = { seed, seed >> 32 };

    is_seeded = seeded;
    epoch = seeded ? (SEEDED_EPOCH_SECONDS + seed % SECONDS_PER_YEAR) *
                         NANOSECONDS_PER_SECOND
                   : qemu_clock_get_ns(QEMU_CLOCK_HOST);
    if (seeded && seed != 0) {
        noise = g_rand_new_with_seed_array(seed_words, ARRAY_SIZE(seed_words));
    }
}

bool skerry_is_seeded(void)
{
    return is_seeded;
}

uint64_t skerry_now(void)
{
    return is_seeded ? icount_get_raw() + idle_time
                     : qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
}

uint64_t skerry_epoch(void)
{
    return epoch;
}

void skerry_skip_time(uint64_t time)
{
    idle_time += time;
}

uint64_t skerry_idle_time(void)
{
    return idle_time;
}

bool noise_is_on(void)
{
    return noise != NULL;
}

static uint32_t noise_below(uint32_t limit)
{
    return g_rand_int_range(noise, 0, (int32_t)limit);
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
    return !noise || noise_coin() ? 0 : noise_of_order(0, MAX_LATENCY_ORDER);
}

uint64_t noise_packet_size(uint64_t remaining)
{
    if (!noise || remaining < 2 || noise_coin()) {
        return remaining;
    }
    return 1 + g_rand_int(noise) % remaining;
}
