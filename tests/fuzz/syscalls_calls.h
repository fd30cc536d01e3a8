/*
 * System calls from an input, whose arguments mostly make sense
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SYSCALLS_CALLS_H
#define TESTS_FUZZ_SYSCALLS_CALLS_H

#include "tests/fuzz/fuzz.h"
#include "tests/unit/kernel/arguments.h"

#define CALL_WORDS (SYSCALL_SLOT_SIZE / sizeof(uint64_t))

/* Returns the size of the message. */
size_t take_call(Input *input, const Vpe *caller, uint64_t words[CALL_WORDS]);

/* One that holds any of these types; zero if there is none */
Selector take_selector(Input *input, const Vpe *vpe, unsigned types);

#endif
