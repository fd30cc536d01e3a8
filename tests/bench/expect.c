/*
 * A benchmark whose step fails says which, and ends without a figure
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/expect.h"

#include <stdio.h>
#include <stdlib.h>

void expect(bool condition, const char *step)
{
    if (!condition) {
        fprintf(stderr, "failed: %s\n", step);
        exit(EXIT_FAILURE);
    }
}

void expect_done(Status status, const char *step)
{
    if (status != ERR_NONE) {
        fprintf(stderr, "failed: %s: %s\n", step, status_text(status));
        exit(EXIT_FAILURE);
    }
}
