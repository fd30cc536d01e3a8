/*
 * The protocol of the example service, which keeps a running total
 *
 * A message is an int64_t to add.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef EXAMPLES_COUNTER_H
#define EXAMPLES_COUNTER_H

#include <stdint.h>

#define COUNTER_SERVICE "counter"

typedef struct CounterReply {
    uint64_t status;
    int64_t own;   /* what this session has added */
    int64_t total; /* what all have */
} CounterReply;

#endif
