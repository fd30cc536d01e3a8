/*
 * A pipe, as the descriptors of its two ends
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_ENDS_H
#define TESTS_GUEST_ENDS_H

#include "skerry/pipe.h"
#include "tests/guest/harness.h"

typedef struct Ends {
    int reader;
    int writer;
} Ends;

static inline Ends make_pipe(unsigned flags)
{
    Ends ends;

    CHECK_OK(pipe_create(flags, &ends.reader, &ends.writer));
    return ends;
}

#endif
