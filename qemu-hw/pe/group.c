/*
 * -device skerry-pes: a group of PEs that are all alike
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/timer.h"
#include "qemu/units.h"

#include "abi/layout.h"
#include "accelerator.h"
#include "core.h"
#include "../interconnect.h"
#include "stack-core.h"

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
    uint64_t link_delay;
    uint32_t banks; /* of cores */

    /* Of accelerators */
    char *logic;
    uint64_t cost;
};

#define MAX_COST (10 * SCALE_MS)
#define MAX_LINK_DELAY (10 * SCALE_US)
#define MAX_STREAM_SCRATCHPAD (16 * MiB)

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

static bool find_kind(const SkerryPeGroup *group, uint16_t *kind, Error **errp)
{
    static const PeKind kinds[] = { PE_SPM, PE_PAGED, PE_STREAM, PE_REQUEST,
                                    PE_STACK };

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (g_strcmp0(group->kind, pe_kind_name(kinds[i])) == 0) {
            *kind = kinds[i];
            return true;
        }
    }
    error_setg(errp,
               "kind must be 'spm', 'paged', 'stream', 'request' or 'stack'");
    return false;
}

static bool pe_group_check(const SkerryPeGroup *group, PeKind kind,
                           Error **errp)
{
    if (!group->name || strlen(group->name) >= PE_NAME_SIZE) {
        error_setg(errp, "needs a name of at most %d bytes", PE_NAME_SIZE - 1);
        return false;
    }
    if (skerry_element_count() == 0 && kind != PE_SPM) {
        error_setg(errp, "the kernel's PE needs a scratchpad");
        return false;
    }
    if (group->memory % LAYOUT_PAGE_SIZE != 0) {
        error_setg(errp, "memory must be a multiple of 4 KiB");
        return false;
    }
    if (!group->logic != !(PE_KINDS_ACCELERATOR & 1U << kind)) {
        error_setg(errp, "an accelerator needs a logic, and a core takes none");
        return false;
    }
    if (group->banks &&
        (!(PE_KINDS_X86 & 1U << kind) || skerry_element_count() == 0)) {
        error_setg(errp, "only the x86 cores of user PEs can have banks");
        return false;
    }
    return check_range("count", group->count, 1, BOOT_MAX_PES, errp) &&
           check_range("link-delay", group->link_delay, 0, MAX_LINK_DELAY,
                       errp);
}

static bool prepare_cores(const SkerryPeGroup *group,
                          PeDescription *description, Error **errp)
{
    if (description->kind == PE_STACK) {
        description->endpoints = ACCELERATOR_ENDPOINTS;
        description->headers = ACCELERATOR_HEADERS;
        return check_range("memory", group->memory, STACK_MIN_SCRATCHPAD,
                           MAX_STREAM_SCRATCHPAD, errp);
    }
    return check_range("memory", group->memory, LAYOUT_MIN_SCRATCHPAD,
                       LAYOUT_MAX_SCRATCHPAD, errp) &&
           check_range("endpoints", group->endpoints, DTU_MIN_ENDPOINTS,
                       DTU_MAX_ENDPOINTS, errp) &&
           check_range("headers", group->headers, DTU_MIN_HEADERS,
                       DTU_MAX_HEADERS, errp) &&
           (!group->banks || check_range("banks", group->banks, DTU_MIN_BANKS,
                                         DTU_MAX_BANKS, errp));
}

/* The support modules fix the shape of their DTUs. */
static const SkerryLogic *prepare_accelerators(const SkerryPeGroup *group,
                                               PeDescription *description,
                                               Error **errp)
{
    ERRP_GUARD();
    const SkerryLogic *logic;

    description->endpoints = ACCELERATOR_ENDPOINTS;
    description->headers = ACCELERATOR_HEADERS;
    if (description->kind == PE_REQUEST) {
        description->memory = 0;
    }
    if (!check_range("cost", group->cost, 1, MAX_COST, errp) ||
        !check_range("memory", description->memory, 0, MAX_STREAM_SCRATCHPAD,
                     errp)) {
        return NULL;
    }
    logic = skerry_logic_load(group->logic, description, errp);
    if (!logic) {
        /* The launcher's users see this, and know the group by its name. */
        loc_set_none();
        error_prepend(errp, "pe.%s: ", group->name);
    }
    return logic;
}

static bool create_pe(SkerryPeGroup *group, unsigned index,
                      const PeDescription *description,
                      const SkerryLogic *logic, Error **errp)
{
    const char *core = description->kind == PE_STACK ? TYPE_SKERRY_STACK_CORE
                                                     : TYPE_SKERRY_CORE;
    DeviceState *pe = qdev_new(logic ? TYPE_SKERRY_ACCELERATOR : core);
    g_autofree char *name = g_strdup_printf("pe[%u]", index);

    object_property_add_child(OBJECT(group), name, OBJECT(pe));
    SKERRY_ELEMENT(pe)->description = *description;
    SKERRY_ELEMENT(pe)->link_delay = group->link_delay;
    if (logic) {
        SKERRY_ACCELERATOR(pe)->module.logic = logic;
        SKERRY_ACCELERATOR(pe)->module.cost = group->cost;
    } else if (group->banks) {
        SKERRY_CORE(pe)->banks = group->banks;
    }
    return qdev_realize_and_unref(pe, skerry_interconnect_bus(), errp);
}

static void pe_group_realize(DeviceState *device, Error **errp)
{
    SkerryPeGroup *group = SKERRY_PE_GROUP(device);
    const SkerryLogic *logic = NULL;
    PeDescription description = {
        .memory = group->memory,
        .group = skerry_element_count(),
        .endpoints = group->endpoints,
        .headers = group->headers,
    };

    if (!find_kind(group, &description.kind, errp) ||
        !pe_group_check(group, description.kind, errp)) {
        return;
    }
    g_strlcpy(description.name, group->name, sizeof(description.name));
    if (group->logic) {
        logic = prepare_accelerators(group, &description, errp);
    }
    if (group->logic ? !logic : !prepare_cores(group, &description, errp)) {
        return;
    }

    for (unsigned i = 0; i < group->count; i++) {
        if (!create_pe(group, i, &description, logic, errp)) {
            break;
        }
    }
}

static const Property pe_group_properties[] = {
    DEFINE_PROP_STRING("name", SkerryPeGroup, name),
    DEFINE_PROP_STRING("kind", SkerryPeGroup, kind),
    DEFINE_PROP_UINT32("count", SkerryPeGroup, count, 1),
    DEFINE_PROP_SIZE("memory", SkerryPeGroup, memory, 64 * MiB),
    DEFINE_PROP_UINT32("endpoints", SkerryPeGroup, endpoints, 32),
    DEFINE_PROP_UINT32("headers", SkerryPeGroup, headers, 1024),
    DEFINE_PROP_UINT64("link-delay", SkerryPeGroup, link_delay, 0),
    DEFINE_PROP_UINT32("banks", SkerryPeGroup, banks, 0),
    DEFINE_PROP_STRING("logic", SkerryPeGroup, logic),
    DEFINE_PROP_UINT64("cost", SkerryPeGroup, cost, 1000),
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
