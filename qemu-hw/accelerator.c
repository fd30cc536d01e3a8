/*
 * A PE with an accelerator: QEMU's thin wrapper around the support module
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <dlfcn.h>
#include "qapi/error.h"
#include "qemu/units.h"

#include "abi/layout.h"
#include "accelerator.h"
#include "observe.h"

/* However little a module does in them, others get their turn after these. */
#define MOST_STEPS_AT_ONCE 32

NotifierList skerry_work_observers;

static bool logic_suits(const SkerryLogic *logic, const char *file,
                        const PeDescription *pe, Error **errp)
{
    if (logic->version != SKERRY_LOGIC_VERSION) {
        error_setg(errp,
                   "%s was built for version %u of the interface, but this "
                   "machine has version %u; build it again",
                   file, logic->version, SKERRY_LOGIC_VERSION);
    } else if (logic_check(logic)) {
        error_setg(errp, "%s: %s", file, logic_check(logic));
    } else if (logic_kind(logic) != pe->kind) {
        error_setg(errp, "kind is \"%s\", but %s is a %s logic",
                   pe_kind_name(pe->kind), file,
                   pe_kind_name(logic_kind(logic)));
    } else if (pe->kind == PE_STREAM &&
               pe->memory < logic_scratchpad_size(logic)) {
        error_setg(errp,
                   "memory is %" PRIu64 " KiB, but %s needs %" PRIu64 " KiB",
                   pe->memory / KiB, file, logic_scratchpad_size(logic) / KiB);
    } else {
        return true;
    }
    return false;
}

const SkerryLogic *skerry_logic_load(const char *file,
                                     const PeDescription *description,
                                     Error **errp)
{
    void *object = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    const SkerryLogic *logic = object ? dlsym(object, "skerry_logic") : NULL;

    if (!logic) {
        error_setg(errp, "cannot load its logic: %s", dlerror());
        return NULL;
    }
    return logic_suits(logic, file, description, errp) ? logic : NULL;
}

/* Each turn takes some time, or two modules could make the clock stand still.
 */
static void accelerator_update(SkerryAccelerator *accelerator)
{
    bool awake = accelerator_is_awake(&accelerator->module);

    if (!skerry_is_seeded()) {
        runner_set_awake(&accelerator->runner, awake);
    } else if (awake) {
        alarm_set(&accelerator->alarm,
                  MAX(accelerator->busy_until, skerry_now() + 1));
    } else {
        alarm_set(&accelerator->alarm, ALARM_OFF);
    }
}

/* Runs until the logic has been called once, at most. */
static void accelerator_work(SkerryAccelerator *accelerator)
{
    ObservedWork work = { .at = accelerator->module.dtu };

    for (unsigned i = 0; i < MOST_STEPS_AT_ONCE && work.time == 0 &&
                         accelerator_is_awake(&accelerator->module);
         i++) {
        work.time = accelerator_step(&accelerator->module);
    }
    if (work.time > 0) {
        notifier_list_notify(&skerry_work_observers, &work);
    }
    if (skerry_is_seeded()) {
        accelerator->busy_until = skerry_now() + work.time;
    }
    accelerator_update(accelerator);
}

static void accelerator_runs(Runner *runner)
{
    accelerator_work(container_of(runner, SkerryAccelerator, runner));
}

static void accelerator_alarm_rings(Alarm *alarm)
{
    accelerator_work(container_of(alarm, SkerryAccelerator, alarm));
}

static void accelerator_start(SkerryElement *element, const CuStart *start)
{
    accelerator_update(SKERRY_ACCELERATOR(element));
}

static void accelerator_stop(SkerryElement *element)
{
    SkerryAccelerator *accelerator = SKERRY_ACCELERATOR(element);

    accelerator->busy_until = 0;
    accelerator->runner.is_metered = false;
    accelerator_update(accelerator);
}

static void accelerator_stall(SkerryElement *element, bool stalled)
{
    accelerator_update(SKERRY_ACCELERATOR(element));
}

static uint64_t accelerator_time_run(SkerryElement *element)
{
    return skerry_is_seeded()
               ? DTU_NEVER
               : runner_take_time(&SKERRY_ACCELERATOR(element)->runner);
}

static void accelerator_realize(DeviceState *device, Error **errp)
{
    SkerryAccelerator *accelerator = SKERRY_ACCELERATOR(device);
    SkerryElement *element = SKERRY_ELEMENT(device);
    bool is_paged = element->description.kind == PE_REQUEST;

    if (!skerry_pe_realize(
            element, is_paged ? LAYOUT_PAGE_SIZE : element->description.memory,
            errp)) {
        return;
    }
    if (is_paged) {
        skerry_pe_use_dram(element);
    }
    element->dtu->cu_type = element->description.group;
    accelerator->module.dtu = element->dtu;
    accelerator->module.access_time = 2 * element->link_delay;
    accelerator_connect(&accelerator->module);
    accelerator->runner.work = accelerator_runs;
    accelerator->alarm.ring = accelerator_alarm_rings;
}

static void accelerator_finalize(Object *object)
{
    free(SKERRY_ACCELERATOR(object)->module.buffer);
}

static void accelerator_class_init(ObjectClass *class, void *data)
{
    SkerryElementClass *element_class = SKERRY_ELEMENT_CLASS(class);

    DEVICE_CLASS(class)->realize = accelerator_realize;
    element_class->start = accelerator_start;
    element_class->stop = accelerator_stop;
    element_class->stall = accelerator_stall;
    element_class->time_run = accelerator_time_run;
    element_class->has_latency = true;
}

static const TypeInfo accelerator_types[] = { {
    .name = TYPE_SKERRY_ACCELERATOR,
    .parent = TYPE_SKERRY_ELEMENT,
    .instance_size = sizeof(SkerryAccelerator),
    .instance_finalize = accelerator_finalize,
    .class_init = accelerator_class_init,
} };

DEFINE_TYPES(accelerator_types)
