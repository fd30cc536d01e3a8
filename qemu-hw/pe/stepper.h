/*
 * A PE whose CU is plain C, and works in brief steps between the cores' turns
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_STEPPER_H
#define SKERRY_STEPPER_H

#include "../element.h"
#include "../observe.h"

#define TYPE_SKERRY_STEPPER "skerry-stepper"
OBJECT_DECLARE_TYPE(SkerryStepper, SkerryStepperClass, SKERRY_STEPPER)

struct SkerryStepper {
    SkerryElement parent_obj;

    /* Without a seed, it takes turns with the cores. */
    Runner runner;

    /* With one, it works beside them, and takes the time that it reports. */
    Alarm alarm;
    uint64_t busy_until;
};

struct SkerryStepperClass {
    SkerryElementClass parent_class;

    /* This changes only with a step, or when the DTU signals its CU. */
    bool (*is_awake)(SkerryStepper *stepper);

    /* Takes a step, and says what it has done. That may be nothing. */
    void (*step)(SkerryStepper *stepper, ObservedWork *work);
};

extern const VMStateDescription skerry_stepper_state;

#endif
