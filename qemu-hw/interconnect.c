/*
 * The interconnect's place in QEMU's tree of devices
 *
 * The elements are on its bus, for `info qtree`, and its property `dtus` shows
 * them to QMP. No packet comes by here: element-ops.c passes those on.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/sysbus.h"
#include "monitor/monitor.h"
#include "qapi/error.h"
#include "qapi/visitor.h"

#include "element.h"
#include "interconnect.h"
#include "monitor.h"

#define TYPE_SKERRY_INTERCONNECT "skerry-interconnect"

static BusState *bus;

void skerry_interconnect_create(Object *machine)
{
    DeviceState *device = qdev_new(TYPE_SKERRY_INTERCONNECT);

    object_property_add_child(machine, "interconnect", OBJECT(device));
    bus = qbus_new(TYPE_SKERRY_BUS, device, "interconnect");
    sysbus_realize_and_unref(SYS_BUS_DEVICE(device), &error_fatal);
}

BusState *skerry_interconnect_bus(void)
{
    return bus;
}

static void interconnect_get_dtus(Object *object, Visitor *visitor,
                                  const char *name, void *opaque, Error **errp)
{
    QObject *dtus = QOBJECT(skerry_describe_dtus());

    visit_type_any(visitor, name, &dtus, errp);
    qobject_unref(dtus);
}

static void interconnect_class_init(ObjectClass *class, void *data)
{
    object_class_property_add(class, "dtus", "any", interconnect_get_dtus, NULL,
                              NULL, NULL);
    object_class_property_set_description(class, "dtus",
                                          "The state of each DTU");
    monitor_register_hmp("dtu", true, hmp_info_dtu);
}

static void bus_print_element(Monitor *monitor, DeviceState *device, int indent)
{
    const SkerryElement *element = SKERRY_ELEMENT(device);
    g_autofree char *path = object_get_canonical_path(OBJECT(device));

    monitor_printf(monitor, "%*selement %u, %u endpoints, %u headers, at %s\n",
                   indent, "", element->dtu->element, element->dtu->endpoints,
                   element->dtu->headers, path);
}

static void bus_class_init(ObjectClass *class, void *data)
{
    BUS_CLASS(class)->print_dev = bus_print_element;
}

static const TypeInfo interconnect_types[] = {
    {
        .name = TYPE_SKERRY_INTERCONNECT,
        .parent = TYPE_SYS_BUS_DEVICE,
        .class_init = interconnect_class_init,
    },
    {
        .name = TYPE_SKERRY_BUS,
        .parent = TYPE_BUS,
        .class_init = bus_class_init,
    },
};

DEFINE_TYPES(interconnect_types)
