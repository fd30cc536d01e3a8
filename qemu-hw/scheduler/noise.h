/*
 * What a seed decides: the noise in the machine's timing, and RDRAND's numbers
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_NOISE_H
#define SKERRY_NOISE_H

/* For a machine that has a seed */
void noise_init(uint64_t seed);

/* There is none without a seed, and for seed 0. */
bool noise_is_on(void);
bool noise_coin(void);

/* Every order of magnitude is as likely as the next. */
uint64_t noise_of_order(unsigned lowest, unsigned highest);

/* What the noise does to the interconnect */
uint64_t noise_latency(void);
uint64_t noise_packet_size(uint64_t remaining);

#endif
