/*
 * The machine's time, and the noise that a seed adds to it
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

/* There is none without a seed, and for seed 0. */
bool noise_is_on(void);
bool noise_coin(void);

/* Every order of magnitude is as likely as the next. */
uint64_t noise_of_order(unsigned lowest, unsigned highest);

/* What the noise does to the interconnect */
uint64_t noise_latency(void);
uint64_t noise_packet_size(uint64_t remaining);

#endif
