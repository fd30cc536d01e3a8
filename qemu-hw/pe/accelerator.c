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

static bool module_is_awake(SkerryStepper *stepper)
{
    return accelerator_is_awake(&SKERRY_ACCELERATOR(stepper)->module);
}

static void module_step(SkerryStepper *stepper, ObservedWork *work)
{
    work->time = accelerator_step(&SKERRY_ACCELERATOR(stepper)->module);
    work->logic_calls = work->time > 0;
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
}

static void accelerator_finalize(Object *object)
{
    free(SKERRY_ACCELERATOR(object)->module.buffer);
}

static void accelerator_class_init(ObjectClass *class, void *data)
{
    DEVICE_CLASS(class)->realize = accelerator_realize;
    SKERRY_STEPPER_CLASS(class)->is_awake = module_is_awake;
    SKERRY_STEPPER_CLASS(class)->step = module_step;
}

static const TypeInfo accelerator_types[] = { {
    .name = TYPE_SKERRY_ACCELERATOR,
    .parent = TYPE_SKERRY_STEPPER,
    .instance_size = sizeof(SkerryAccelerator),
    .instance_finalize = accelerator_finalize,
    .class_init = accelerator_class_init,
} };

DEFINE_TYPES(accelerator_types)
