/*
 * A benchmark whose step fails says which, and ends without a figure
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef BENCH_EXPECT_H
#define BENCH_EXPECT_H

#include <stdbool.h>

#include "abi/error.h"

void expect(bool condition, const char *step);

/* Also says why it has failed. */
void expect_done(Status status, const char *step);

#endif
