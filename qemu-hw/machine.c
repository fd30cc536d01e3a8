/*
 * -M skerry: cores, DRAM and a host port, each behind a DTU
 *
 * The machine itself has only the DRAM. The PEs come from -device skerry-pes
 * and skerry-host-port, and are numbered in that order. QEMU's system memory
 * and I/O space stay empty.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "cpu.h"
#include "hw/boards.h"
#include "qapi/error.h"
#include "qapi/visitor.h"
#include "qemu/accel.h"
#include "qemu/error-report.h"
#include "qemu/units.h"
#include "system/cpu-timers.h"
#include "system/reset.h"
#include "system/runstate.h"
#include "system/system.h"
#include "system/tcg.h"

#include "boot.h"
#include "contexts.h"
#include "pe/core.h"
#include "interconnect.h"
#include "scheduler/noise.h"

#define TYPE_SKERRY_MACHINE MACHINE_TYPE_NAME("skerry")
OBJECT_DECLARE_SIMPLE_TYPE(SkerryMachine, SKERRY_MACHINE)

struct SkerryMachine {
    MachineState parent_obj;

    bool seeded;
    uint64_t seed;
    bool is_resumed;
    Notifier devices_created;
    SkerryElement *dram;
};

static void require(bool condition, const char *otherwise)
{
    if (!condition) {
        error_report("%s", otherwise);
        exit(EXIT_FAILURE);
    }
}

static void machine_complete(Notifier *notifier, void *data)
{
    SkerryMachine *machine =
        container_of(notifier, SkerryMachine, devices_created);

    require(object_dynamic_cast(OBJECT(skerry_element(0)), TYPE_SKERRY_CORE),
            "the first device has to be a skerry-pes, for the kernel");
    skerry_element_attach(machine->dram);
    memory_region_transaction_commit();
}

static void machine_create_dram(SkerryMachine *machine)
{
    DeviceState *dram = qdev_new(TYPE_SKERRY_ELEMENT);

    machine->dram = SKERRY_ELEMENT(dram);
    machine->dram->description.memory = MACHINE(machine)->ram_size;
    object_property_add_child(OBJECT(machine), "dram", OBJECT(dram));
    qdev_realize_and_unref(dram, skerry_interconnect_bus(), &error_fatal);
}

static void skerry_init(MachineState *state)
{
    SkerryMachine *machine = SKERRY_MACHINE(state);

    require(tcg_enabled(), "this machine needs -accel tcg");
    require(state->kernel_filename, "this machine needs -kernel");
    require(strlen(state->kernel_cmdline) < BOOT_COMMAND_LINE_SIZE,
            "-append can have at most 255 bytes");
    require(state->ram_size <= BOOT_MAX_DRAM, "-m can be at most 64 GiB");
    require(machine->seeded == (icount_enabled() == ICOUNT_PRECISE) &&
                icount_enabled() != ICOUNT_ADAPTATIVE,
            "-M skerry,seed=N and -icount shift=0 go together");

    skerry_migration_init();
    skerry_clock_init(machine->seeded, machine->seed);
    if (machine->seeded) {
        noise_init(machine->seed);
    }
    scheduler_init(qemu_tcg_mttcg_enabled());
    skerry_interconnect_create(OBJECT(machine));
    machine_create_dram(machine);
    skerry_contexts_init();

    /* Each commit rebuilds the view of every core that there is by then. */
    memory_region_transaction_begin();
    machine->devices_created.notify = machine_complete;
    qemu_add_machine_init_done_notifier(&machine->devices_created);
}

static void machine_reset(MachineState *state, ResetType type)
{
    SkerryMachine *machine = SKERRY_MACHINE(state);

    if (machine->is_resumed && !skerry_has_modules()) {
        error_report("not reset: a resumed machine has no modules to boot");
        return;
    }
    qemu_devices_reset(type);
    machine->is_resumed = runstate_check(RUN_STATE_INMIGRATE);
    if (!machine->is_resumed) {
        skerry_boot(state, machine->dram, &error_fatal);
    }
}

static void machine_set_seed(Object *object, Visitor *visitor, const char *name,
                             void *opaque, Error **errp)
{
    SkerryMachine *machine = SKERRY_MACHINE(object);

    machine->seeded = visit_type_uint64(visitor, name, &machine->seed, errp);
}

static void machine_set_counters(Object *object, bool value, Error **errp)
{
    skerry_has_counters = value;
}

static void machine_instance_init(Object *object)
{
    /* TCG provides for threads before the devices say how many there are. */
    MACHINE(object)->smp.max_cpus = BOOT_MAX_PES;

    /* skerry_migration_save() writes no description, so `migrate` must not. */
    MACHINE(object)->suppress_vmdesc = true;
}

static void machine_class_init(ObjectClass *class, void *data)
{
    static GlobalProperty one_thread[] = {
        { ACCEL_CLASS_NAME("tcg"), "thread", "single" },
    };
    MachineClass *machine_class = MACHINE_CLASS(class);

    machine_class->desc = "Cores and memory behind data transfer units";
    machine_class->init = skerry_init;
    machine_class->reset = machine_reset;
    machine_class->default_cpu_type = X86_CPU_TYPE_NAME("qemu64");
    machine_class->default_ram_size = 2 * GiB;
    machine_class->no_serial = true;
    machine_class->no_parallel = true;
    machine_class->no_floppy = true;
    machine_class->no_cdrom = true;
    compat_props_add(machine_class->compat_props, one_thread,
                     ARRAY_SIZE(one_thread));

    object_class_property_add(class, "seed", "uint64", NULL, machine_set_seed,
                              NULL, NULL);
    object_class_property_set_description(
        class, "seed", "Makes the run repeatable; needs -icount shift=0");
    object_class_property_add_bool(class, "counters", NULL,
                                   machine_set_counters);
    object_class_property_set_description(
        class, "counters", "Whether the DTUs have performance counters");
}

static const TypeInfo machine_types[] = { {
    .name = TYPE_SKERRY_MACHINE,
    .parent = TYPE_MACHINE,
    .instance_size = sizeof(SkerryMachine),
    .instance_init = machine_instance_init,
    .class_init = machine_class_init,
} };

DEFINE_TYPES(machine_types)
