/*
 * System calls from an input
 *
 * Arguments are mostly sensible, going by their names, so that calls succeed
 * and build on each other. A new call in SYSCALLS is made without more ado.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SYSCALLS_CALLS_H
#define TESTS_FUZZ_SYSCALLS_CALLS_H

#include "kernel/objects.h"
#include "tests/fuzz/fuzz.h"

#define PLAYERS_PRIORITY 10
#define CALL_WORDS (SYSCALL_SLOT_SIZE / sizeof(uint64_t))

#define TYPE(name) (1U << CAP_##name)
#define EMPTY 1U

/* Returns the size of the message. */
size_t take_call(Input *input, const Vpe *caller, uint64_t words[CALL_WORDS]);

/* One that holds any of these types; zero if there is none */
Selector take_selector(Input *input, const Vpe *vpe, unsigned types);

#endif
