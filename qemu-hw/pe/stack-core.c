/*
 * A PE with a stack core: QEMU's thin wrapper around it
 *
 * A cycle takes a nanosecond, as an x86 instruction does with a seed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"

#include "stack-core.h"

#define CYCLES_IN_A_STEP 8192

NotifierList skerry_trap_observers;

static bool stack_pe_is_awake(SkerryStepper *stepper)
{
    return stack_core_is_awake(&SKERRY_STACK_CORE(stepper)->core);
}

static void stack_pe_step(SkerryStepper *stepper, ObservedWork *work)
{
    StackCore *core = &SKERRY_STACK_CORE(stepper)->core;
    const StackRegisters *registers = &stack_core_state(core)->registers;
    uint64_t before = registers->instructions;
    uint64_t user_before = registers->user_instructions;
    PerfCounters *executed = &SKERRY_STACK_CORE(stepper)->executed;
    uint64_t user;

    work->time = stack_core_run(core, CYCLES_IN_A_STEP);
    work->instructions = registers->instructions - before;
    user = registers->user_instructions - user_before;
    executed->instructions += user;
    executed->helper_instructions += work->instructions - user;
}

/* It counts anyway, so it only drops what nobody has wanted. */
static void stack_pe_count_instructions(SkerryElement *element, bool is_on)
{
    SKERRY_STACK_CORE(element)->executed = (PerfCounters){ 0 };
}

static void stack_pe_take_instructions(SkerryElement *element,
                                       PerfCounters *executed)
{
    *executed = SKERRY_STACK_CORE(element)->executed;
    SKERRY_STACK_CORE(element)->executed = (PerfCounters){ 0 };
}

static void stack_pe_trapping(StackCore *core)
{
    notifier_list_notify(&skerry_trap_observers, core);
}

static void stack_pe_realize(DeviceState *device, Error **errp)
{
    SkerryElement *element = SKERRY_ELEMENT(device);
    StackCore *core = &SKERRY_STACK_CORE(device)->core;

    if (skerry_pe_realize(element, element->description.memory, errp)) {
        element->dtu->cu_type = element->description.group;
        *core = (StackCore){ element->dtu, stack_pe_trapping };
        stack_core_connect(core);
    }
}

static const VMStateField stack_pe_state_fields[] = {
    VMSTATE_STRUCT(parent_obj, SkerryStackCore, 0, skerry_stepper_state,
                   SkerryStepper),
    VMSTATE_SPARSE(executed, SkerryStackCore),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription stack_pe_state = {
    .name = TYPE_SKERRY_STACK_CORE,
    .fields = stack_pe_state_fields,
};

static void stack_pe_class_init(ObjectClass *class, void *data)
{
    DEVICE_CLASS(class)->realize = stack_pe_realize;
    DEVICE_CLASS(class)->vmsd = &stack_pe_state;
    SKERRY_ELEMENT_CLASS(class)->count_instructions =
        stack_pe_count_instructions;
    SKERRY_ELEMENT_CLASS(class)->take_instructions = stack_pe_take_instructions;
    SKERRY_STEPPER_CLASS(class)->is_awake = stack_pe_is_awake;
    SKERRY_STEPPER_CLASS(class)->step = stack_pe_step;
}

static const TypeInfo stack_pe_types[] = { {
    .name = TYPE_SKERRY_STACK_CORE,
    .parent = TYPE_SKERRY_STEPPER,
    .instance_size = sizeof(SkerryStackCore),
    .class_init = stack_pe_class_init,
} };

DEFINE_TYPES(stack_pe_types)
