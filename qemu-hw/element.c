/*
 * An element of the interconnect: QEMU's thin wrapper around the DTU
 *
 * This is its life as a device, and the table that gives each its number. What
 * the DTU asks of it while the machine runs is in element-ops.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/boards.h"
#include "qapi/error.h"
#include "system/reset.h"

#include "contexts.h"
#include "element.h"
#include "interconnect.h"
#include "memory/memory.h"

/* The PEs and the DRAM */
static SkerryElement *elements[BOOT_MAX_PES + 1];
static unsigned element_count;

unsigned skerry_element_count(void)
{
    return element_count;
}

SkerryElement *skerry_element(unsigned number)
{
    return number < element_count ? elements[number] : NULL;
}

Dtu *skerry_dtu_at(unsigned number)
{
    return number < element_count ? elements[number]->dtu
                                  : skerry_context(number);
}

static void element_alarm_rings(Alarm *alarm)
{
    dtu_alarm(container_of(alarm, SkerryElement, alarm)->dtu);
}

static bool element_create(SkerryElement *element, const char *name,
                           uint64_t size, Error **errp)
{
    Dtu *dtu = element->dtu;

    if (!skerry_element_create_memory(element, name, size, errp)) {
        return false;
    }

    element->alarm.ring = element_alarm_rings;
    dtu->ops = &skerry_element_ops;
    dtu->endpoints = element->description.endpoints;
    dtu->headers = element->description.headers;
    dtu->memory_size = size;
    element->backing = element;
    for (unsigned set = 0; set < DTU_SETS; set++) {
        dtu->registers[set] = &element->registers[set];
    }
    /* Its bus would reset it too, but the last element first. */
    qemu_register_resettable(OBJECT(element));
    return true;
}

void skerry_element_attach(SkerryElement *element)
{
    element->dtu->element = element_count;
    elements[element_count++] = element;
}

bool skerry_pe_realize(SkerryElement *element, uint64_t memory_size,
                       Error **errp)
{
    g_autofree char *name = g_strdup_printf("pe%u", element_count);

    if (element_count == BOOT_MAX_PES) {
        error_setg(errp, "a board has at most %d PEs", BOOT_MAX_PES);
        return false;
    }
    skerry_element_attach(element);
    return element_create(element, name, memory_size, errp);
}

void skerry_pe_use_dram(SkerryElement *element)
{
    element->backing = SKERRY_ELEMENT(
        object_resolve_path_component(OBJECT(current_machine), "dram"));
    element->dtu->is_paged = true;
    element->dtu->memory_size = element->backing->description.memory;
}

static void element_init(Object *object)
{
    SkerryElement *element = SKERRY_ELEMENT(object);

    element->dtu = g_new0(Dtu, 1);
    element->dtu->owner = element;
}

static void element_finalize(Object *object)
{
    g_free(SKERRY_ELEMENT(object)->dtu);
}

static void element_realize(DeviceState *device, Error **errp)
{
    SkerryElement *element = SKERRY_ELEMENT(device);

    element_create(element, "dram", element->description.memory, errp);
}

static void element_reset_hold(Object *object, ResetType type)
{
    SkerryElement *element = SKERRY_ELEMENT(object);

    dtu_power_on(element->dtu);
    skerry_element_reset_memory(element);
    if (element == skerry_element(element_count - 1)) {
        skerry_contexts_reset(element);
    }
}

/* A context's shape is that of the PE which its VPE was on last. */
static const VMStateField dtu_state_fields[] = {
    VMSTATE_UINT32(element, Dtu), VMSTATE_UINT32(endpoints, Dtu),
    VMSTATE_UINT32(headers, Dtu), VMSTATE_UINT64(memory_size, Dtu),
    VMSTATE_BOOL(is_paged, Dtu),  VMSTATE_BOOL(has_mmu, Dtu),
    VMSTATE_UINT32(cu_type, Dtu), VMSTATE_UINT32(cu_size, Dtu),
    VMSTATE_UINT64(base, Dtu),    VMSTATE_SPARSE(state, Dtu),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription skerry_dtu_state = {
    .name = "skerry-dtu",
    .version_id = DTU_STATE_VERSION,
    .minimum_version_id = DTU_STATE_VERSION,
    .fields = dtu_state_fields,
};

static const VMStateField element_state_fields[] = {
    VMSTATE_STRUCT_POINTER(dtu, SkerryElement, skerry_dtu_state, Dtu),
    VMSTATE_SPARSE(registers, SkerryElement),
    VMSTATE_ALARM(alarm, SkerryElement),
    VMSTATE_COMPUTED("memory", skerry_memory_info),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription skerry_element_state = {
    .name = TYPE_SKERRY_ELEMENT,
    .fields = element_state_fields,
};

static void element_class_init(ObjectClass *class, void *data)
{
    DeviceClass *device_class = DEVICE_CLASS(class);

    device_class->realize = element_realize;
    device_class->vmsd = &skerry_element_state;
    device_class->bus_type = TYPE_SKERRY_BUS;
    device_class->user_creatable = false;
    device_class->hotpluggable = false;
    RESETTABLE_CLASS(class)->phases.hold = element_reset_hold;
}

static const TypeInfo element_types[] = { {
    .name = TYPE_SKERRY_ELEMENT,
    .parent = TYPE_DEVICE,
    .instance_size = sizeof(SkerryElement),
    .instance_init = element_init,
    .instance_finalize = element_finalize,
    .class_size = sizeof(SkerryElementClass),
    .class_init = element_class_init,
} };

DEFINE_TYPES(element_types)
