/*
 * The machine's time
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_CLOCK_H
#define SKERRY_CLOCK_H

/* With a seed, time is counted in instructions, at one nanosecond each. */
void skerry_clock_init(bool seeded, uint64_t seed);
bool skerry_is_seeded(void);
uint64_t skerry_seed(void);

/* Nanoseconds since boot, and the time of boot since 1970 */
uint64_t skerry_now(void);
uint64_t skerry_epoch(void);

/* A seeded machine skips the time in which all cores sleep. */
void skerry_skip_time(uint64_t time);
uint64_t skerry_idle_time(void);

#endif
