/*
 * -device skerry-semaphores: QEMU's thin wrapper around the semaphore unit
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "system/reset.h"

#include "../element.h"
#include "device.h"

#define TYPE_SKERRY_SEMAPHORES "skerry-semaphores"
OBJECT_DECLARE_SIMPLE_TYPE(SkerrySemaphores, SKERRY_SEMAPHORES)

struct SkerrySemaphores {
    DeviceState parent_obj;

    SemaphoreUnit unit;
};

static SkerrySemaphores *semaphores;

SemaphoreUnit *skerry_semaphore_unit(void)
{
    static SemaphoreUnit absent;

    return semaphores ? &semaphores->unit : &absent;
}

/* The unit names only elements that have sent it a packet. */
static Status semaphores_transmit(DtuPacket *packet)
{
    return dtu_receive(skerry_dtu_at(packet->element), packet);
}

static void semaphores_realize(DeviceState *device, Error **errp)
{
    SemaphoreUnit *unit = &SKERRY_SEMAPHORES(device)->unit;

    if (semaphores || unit->slot_count == 0 ||
        unit->slot_count > SEMAPHORE_MAX_SLOTS) {
        error_setg(errp,
                   "there can be only one semaphore unit, with 1 to %d slots",
                   SEMAPHORE_MAX_SLOTS);
        return;
    }
    semaphores = SKERRY_SEMAPHORES(device);
    unit->transmit = semaphores_transmit;
    qemu_register_resettable(OBJECT(device));
}

static void semaphores_reset_hold(Object *object, ResetType type)
{
    semaphore_unit_power_on(&SKERRY_SEMAPHORES(object)->unit);
}

static const VMStateField semaphores_state_fields[] = {
    VMSTATE_SPARSE(unit.state, SkerrySemaphores),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription semaphores_state = {
    .name = TYPE_SKERRY_SEMAPHORES,
    .version_id = SEMAPHORE_UNIT_STATE_VERSION,
    .minimum_version_id = SEMAPHORE_UNIT_STATE_VERSION,
    .fields = semaphores_state_fields,
};

static const Property semaphores_properties[] = {
    DEFINE_PROP_UINT32("slots", SkerrySemaphores, unit.slot_count, 0),
};

static void semaphores_class_init(ObjectClass *class, void *data)
{
    DeviceClass *device_class = DEVICE_CLASS(class);

    device_class->desc = "Skerry's semaphore unit";
    device_class->realize = semaphores_realize;
    device_class->vmsd = &semaphores_state;
    device_class->hotpluggable = false;
    device_class_set_props(device_class, semaphores_properties);
    RESETTABLE_CLASS(class)->phases.hold = semaphores_reset_hold;
}

static const TypeInfo semaphores_types[] = { {
    .name = TYPE_SKERRY_SEMAPHORES,
    .parent = TYPE_DEVICE,
    .instance_size = sizeof(SkerrySemaphores),
    .class_init = semaphores_class_init,
} };

DEFINE_TYPES(semaphores_types)
