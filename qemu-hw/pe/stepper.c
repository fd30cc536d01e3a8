/*
 * A PE whose CU is plain C, and works in brief steps between the cores' turns
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"

#include "stepper.h"

/* However little a CU does in them, others get their turn after these. */
#define MOST_STEPS_AT_ONCE 32

NotifierList skerry_work_observers;

/* Each turn takes some time, or two CUs could make the clock stand still. */
static void stepper_update(SkerryStepper *stepper)
{
    bool awake = SKERRY_STEPPER_GET_CLASS(stepper)->is_awake(stepper);

    if (!skerry_is_seeded()) {
        runner_set_awake(&stepper->runner, awake);
    } else if (awake) {
        alarm_set(&stepper->alarm, MAX(stepper->busy_until, skerry_now() + 1));
    } else {
        alarm_set(&stepper->alarm, ALARM_OFF);
    }
}

/* Runs until a step has taken time, at most. */
static void stepper_work(SkerryStepper *stepper)
{
    const SkerryStepperClass *class = SKERRY_STEPPER_GET_CLASS(stepper);
    ObservedWork work = { .at = stepper->parent_obj.dtu };

    for (unsigned i = 0;
         i < MOST_STEPS_AT_ONCE && work.time == 0 && class->is_awake(stepper);
         i++) {
        class->step(stepper, &work);
    }
    if (work.time > 0) {
        notifier_list_notify(&skerry_work_observers, &work);
    }
    if (skerry_is_seeded()) {
        stepper->busy_until = skerry_now() + work.time;
    }
    stepper_update(stepper);
}

static void stepper_runs(Runner *runner)
{
    stepper_work(container_of(runner, SkerryStepper, runner));
}

static void stepper_alarm_rings(Alarm *alarm)
{
    stepper_work(container_of(alarm, SkerryStepper, alarm));
}

static void stepper_start(SkerryElement *element, const CuStart *start)
{
    stepper_update(SKERRY_STEPPER(element));
}

static void stepper_stop(SkerryElement *element)
{
    SkerryStepper *stepper = SKERRY_STEPPER(element);

    stepper->busy_until = 0;
    stepper->runner.is_metered = false;
    stepper_update(stepper);
}

static void stepper_stall(SkerryElement *element, bool stalled)
{
    stepper_update(SKERRY_STEPPER(element));
}

static uint64_t stepper_time_run(SkerryElement *element)
{
    return skerry_is_seeded()
               ? DTU_NEVER
               : runner_take_time(&SKERRY_STEPPER(element)->runner);
}

static void stepper_init(Object *object)
{
    SkerryStepper *stepper = SKERRY_STEPPER(object);

    stepper->runner.work = stepper_runs;
    stepper->alarm.ring = stepper_alarm_rings;
}

static const VMStateField stepper_state_fields[] = {
    VMSTATE_ELEMENT(SkerryStepper),
    VMSTATE_RUNNER(runner, SkerryStepper),
    VMSTATE_ALARM(alarm, SkerryStepper),
    VMSTATE_UINT64(busy_until, SkerryStepper),
    VMSTATE_END_OF_LIST(),
};

/* The CU's own registers are in its DTU's state. */
const VMStateDescription skerry_stepper_state = {
    .name = TYPE_SKERRY_STEPPER,
    .fields = stepper_state_fields,
};

static void stepper_class_init(ObjectClass *class, void *data)
{
    SkerryElementClass *element_class = SKERRY_ELEMENT_CLASS(class);

    DEVICE_CLASS(class)->vmsd = &skerry_stepper_state;
    element_class->start = stepper_start;
    element_class->stop = stepper_stop;
    element_class->stall = stepper_stall;
    element_class->time_run = stepper_time_run;
    element_class->has_latency = true;
}

static const TypeInfo stepper_types[] = { {
    .name = TYPE_SKERRY_STEPPER,
    .parent = TYPE_SKERRY_ELEMENT,
    .abstract = true,
    .instance_size = sizeof(SkerryStepper),
    .instance_init = stepper_init,
    .class_size = sizeof(SkerryStepperClass),
    .class_init = stepper_class_init,
} };

DEFINE_TYPES(stepper_types)
