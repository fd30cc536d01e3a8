/*
 * Counting a program's steps: its messages, system calls among them
 *
 * The linker puts steps.c between the library and the DTU, so the program runs
 * the real library and POSIX layer. A fork's child counts nothing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_DEATH_STEPS_H
#define TESTS_GUEST_DEATH_STEPS_H

#include "abi/error.h"

/* The send gate through which the program says that it is at its step */
#define STEPS_GRANT "steps"

typedef enum Timing {
    BEFORE_STEP, /* it waits for a reply, and only then takes the step */
    DURING_STEP, /* it takes the step at once */
    TIMINGS
} Timing;

/* The next step is number 1. */
Status steps_announce(unsigned step, Timing timing);

#endif
