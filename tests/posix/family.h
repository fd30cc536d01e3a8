/*
 * A Linux program with children, for tests/e2e/test_jobs.py
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_POSIX_FAMILY_H
#define TESTS_POSIX_FAMILY_H

#include "support.h"

bool is_skerry(void);

/* Its two ends, until the next call */
const int *make_pipe(void);

/* All that holds on Linux too */
void check_family(void);

#endif
