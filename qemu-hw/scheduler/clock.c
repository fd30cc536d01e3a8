/*
 * The machine's time
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "migration/vmstate.h"
#include "qemu/timer.h"
#include "system/cpu-timers.h"

#include "clock.h"

#define SEEDED_EPOCH_SECONDS 1700000000
#define SECONDS_PER_YEAR (365 * 24 * 3600)

typedef struct Clock {
    bool is_seeded;
    uint64_t seed;
    uint64_t epoch;
    uint64_t idle_time;
} Clock;

static Clock machine;

/* Without a seed the wall clock is the host's, as after a laptop's sleep. */
static int clock_post_load(void *opaque, int version)
{
    if (!machine.is_seeded) {
        machine.epoch = qemu_clock_get_ns(QEMU_CLOCK_HOST) - skerry_now();
    }
    return 0;
}

/* QEMU's own clocks, and its count of instructions, are loaded before it. */
static const VMStateField clock_state_fields[] = {
    VMSTATE_UINT64(idle_time, Clock),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription clock_state = {
    .name = "skerry-clock",
    .post_load = clock_post_load,
    .fields = clock_state_fields,
};

void skerry_clock_init(bool seeded, uint64_t seed)
{
    machine.is_seeded = seeded;
    machine.seed = seed;
    machine.epoch = seeded ? (SEEDED_EPOCH_SECONDS + seed % SECONDS_PER_YEAR) *
                                 NANOSECONDS_PER_SECOND
                           : qemu_clock_get_ns(QEMU_CLOCK_HOST);
    vmstate_register(NULL, 0, &clock_state, &machine);
}

bool skerry_is_seeded(void)
{
    return machine.is_seeded;
}

uint64_t skerry_seed(void)
{
    return machine.seed;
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
