/*
 * One page that holds all of a program for real or protected mode
 *
 * It goes behind the DTU's registers, since a paged core has no other memory
 * below 4 GiB. Each exception starts the next step, and after the last the core
 * halts.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_HOSTILE_LEGACY_H
#define TESTS_GUEST_HOSTILE_LEGACY_H

#include "abi/layout.h"

/* Of the page, and of every segment */
#define LEGACY_BASE LAYOUT_DTU_PROGRAM

/* Offsets */
#define LEGACY_SEGMENTS 0x100
#define LEGACY_GATES 0x200
#define LEGACY_TASKS 0x300
#define LEGACY_HANDLER 0x3d0
#define LEGACY_REAL_HANDLER 0x410
#define LEGACY_STEPS 0x580 /* the stack is below them */

#define LEGACY_GATE_COUNT 32
#define LEGACY_STEP_SIZE 96

/* Selectors */
#define LEGACY_CODE 0x08
#define LEGACY_DATA 0x10
#define LEGACY_CODE_16 0x18
#define LEGACY_USER_CODE 0x23
#define LEGACY_USER_DATA 0x2b
#define LEGACY_TASK 0x30
#define LEGACY_OTHER_TASK 0x38
#define LEGACY_FREE 0x40

#endif
