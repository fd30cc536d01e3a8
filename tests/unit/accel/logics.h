/*
 * Two small stream logics, whose output does not depend on the size of a block
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_ACCEL_LOGICS_H
#define TESTS_UNIT_ACCEL_LOGICS_H

#include "accel/include/skerry/logic.h"

/*
 * Gives capitals for units of four bytes, and fails at a "!". At the end it
 * gives how many bytes it has had, with those of the values of "add".
 */
extern const SkerryLogic shout;

/* Gives each pair of bytes twice, in a call of its own. */
extern const SkerryLogic stutter;

#endif
