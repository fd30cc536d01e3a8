/*
 * -device skerry-pes: a group of PEs that are all alike
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/units.h"

#include "abi/layout.h"
#include "core.h"

#define TYPE_SKERRY_PE_GROUP "skerry-pes"
OBJECT_DECLARE_SIMPLE_TYPE(SkerryPeGroup, SKERRY_PE_GROUP)

struct SkerryPeGroup {
    DeviceState parent_obj;

    char *name;
    char *kind;
    uint32_t count;
    uint64_t memory;
    uint32_t endpoints;
    uint32_t headers;
};

static bool check_range(const char *property, uint64_t value, uint64_t lowest,
                        uint64_t highest, Error **errp)
{
    if (value < lowest || value > highest) {
        error_setg(errp, "%s must be from %" PRIu64 " to %" PRIu64, property,
                   lowest, highest);
        return false;
    }
    return true;
}

static PeKind kind_of(const SkerryPeGroup *group)
{
    return g_strcmp0(group->kind, pe_kind_name(PE_PAGED)) == 0 ? PE_PAGED
                                                               : PE_SPM;
}

static bool pe_group_check(const SkerryPeGroup *group, Error **errp)
{
    if (!group->name || strlen(group->name) >= PE_NAME_SIZE) {
        error_setg(errp, "needs a name of at most %d bytes", PE_NAME_SIZE - 1);
        return false;
    }
    if (g_strcmp0(group->kind, pe_kind_name(kind_of(group))) != 0) {
        error_setg(errp, "kind must be '%s' or '%s'", pe_kind_name(PE_SPM),
                   pe_kind_name(PE_PAGED));
        return false;
    }
    if (skerry_element_count() == 0 && kind_of(group) != PE_SPM) {
        error_setg(errp, "the kernel's PE needs a scratchpad");
        return false;
    }
    if (group->memory % LAYOUT_PAGE_SIZE != 0) {
        error_setg(errp, "memory must be a multiple of 4 KiB");
        return false;
    }
    return check_range("count", group->count, 1, BOOT_MAX_PES, errp) &&
           check_range("memory", group->memory, LAYOUT_MIN_SCRATCHPAD,
                       LAYOUT_MAX_SCRATCHPAD, errp) &&
           check_range("endpoints", group->endpoints, DTU_MIN_ENDPOINTS,
                       DTU_MAX_ENDPOINTS, errp) &&
           check_range("headers", group->headers, DTU_MIN_HEADERS,
                       DTU_MAX_HEADERS, errp);
}

static void pe_group_realize(DeviceState *device, Error **errp)
{
    SkerryPeGroup *group = SKERRY_PE_GROUP(device);
    PeDescription description = {
        .memory = group->memory,
        .kind = kind_of(group),
        .group = skerry_element_count(),
        .endpoints = group->endpoints,
        .headers = group->headers,
    };

    if (!pe_group_check(group, errp)) {
        return;
    }
    g_strlcpy(description.name, group->name, sizeof(description.name));

    /* Each commit rebuilds the view of every core that there is by then. */
    memory_region_transaction_begin();
    for (unsigned i = 0; i < group->count; i++) {
        DeviceState *core = qdev_new(TYPE_SKERRY_CORE);

        object_property_add_child(OBJECT(group), "pe[*]", OBJECT(core));
        SKERRY_ELEMENT(core)->description = description;
        if (!qdev_realize_and_unref(core, NULL, errp)) {
            break;
        }
    }
    memory_region_transaction_commit();
}

static const Property pe_group_properties[] = {
    DEFINE_PROP_STRING("name", SkerryPeGroup, name),
    DEFINE_PROP_STRING("kind", SkerryPeGroup, kind),
    DEFINE_PROP_UINT32("count", SkerryPeGroup, count, 1),
    DEFINE_PROP_SIZE("memory", SkerryPeGroup, memory, 64 * MiB),
    DEFINE_PROP_UINT32("endpoints", SkerryPeGroup, endpoints, 32),
    DEFINE_PROP_UINT32("headers", SkerryPeGroup, headers, 1024),
};

static void pe_group_class_init(ObjectClass *class, void *data)
{
    DeviceClass *device_class = DEVICE_CLASS(class);

    device_class->desc = "A group of Skerry's PEs; the first runs the kernel";
    device_class->realize = pe_group_realize;
    device_class->hotpluggable = false;
    device_class_set_props(device_class, pe_group_properties);
}

static const TypeInfo pe_group_types[] = { {
    .name = TYPE_SKERRY_PE_GROUP,
    .parent = TYPE_DEVICE,
    .instance_size = sizeof(SkerryPeGroup),
    .class_init = pe_group_class_init,
} };

DEFINE_TYPES(pe_group_types)
