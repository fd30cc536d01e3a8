/*
 * A Linux program with children, for tests/e2e/test_jobs.py
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_POSIX_FAMILY_H
#define TESTS_POSIX_FAMILY_H

#include "probe.h"

bool is_skerry(void);

/* Forks a child that exits with what the function returns. */
pid_t start(int (*function)(void));

int sleep_for_ever(void);

/* Its two ends, until the next call */
const int *make_pipe(void);

/* All that holds on Linux too */
void check_family(void);

#endif
