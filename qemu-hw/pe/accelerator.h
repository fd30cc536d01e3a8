/*
 * A PE with an accelerator: for streams, or for requests (types A and B)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_ACCELERATOR_H
#define SKERRY_ACCELERATOR_H

#include "accel/support/accelerator.h"
#include "stepper.h"

#define TYPE_SKERRY_ACCELERATOR "skerry-accelerator"
OBJECT_DECLARE_SIMPLE_TYPE(SkerryAccelerator, SKERRY_ACCELERATOR)

struct SkerryAccelerator {
    SkerryStepper parent_obj;

    /* Its logic and its cost are set before it is realized. */
    Accelerator module;
};

/* Loads a shared object for good, and checks that it suits such a PE. */
const SkerryLogic *skerry_logic_load(const char *file,
                                     const PeDescription *description,
                                     Error **errp);

#endif
