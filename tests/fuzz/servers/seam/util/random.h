/*
 * In place of util/random.h: program.c gives the same words for every input.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef UTIL_RANDOM_H
#define UTIL_RANDOM_H

#include <stdint.h>

uint64_t random_word(void);

#endif
