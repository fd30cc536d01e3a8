/*
 * A PE with a stack core and a scratchpad (type A)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_STACK_CORE_H
#define SKERRY_STACK_CORE_H

#include "accel/support/stack/core.h"
#include "stepper.h"

#define TYPE_SKERRY_STACK_CORE "skerry-stack-core"
OBJECT_DECLARE_SIMPLE_TYPE(SkerryStackCore, SKERRY_STACK_CORE)

struct SkerryStackCore {
    SkerryStepper parent_obj;

    StackCore core;

    /* Instructions that the DTU has yet to collect */
    PerfCounters executed;
};

/* They get the StackCore that is about to trap. */
extern NotifierList skerry_trap_observers;

#endif
