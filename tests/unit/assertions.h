/*
 * CMocka, with the headers that it needs, and assertions about a Status
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_ASSERTIONS_H
#define TESTS_UNIT_ASSERTIONS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "abi/error.h"

/* Compares by text, so that a failure reads well. */
#define assert_status(actual, expected) \
    assert_string_equal(status_text(actual), status_text(expected))
#define assert_ok(actual) assert_status(actual, ERR_NONE)

#endif
