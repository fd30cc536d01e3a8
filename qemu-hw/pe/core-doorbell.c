/*
 * The doorbells of an x86 core: a store to one starts a command of its DTU
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"

#include "abi/layout.h"
#include "core-doorbell.h"
#include "../guest-errors.h"
#include "../observe.h"

NotifierList skerry_doorbell_observers;

static void observe_access(const Doorbell *doorbell)
{
    if (!QLIST_EMPTY(&skerry_doorbell_observers.notifiers)) {
        notifier_list_notify(&skerry_doorbell_observers, doorbell->dtu);
    }
}

static uint64_t doorbell_read(void *opaque, hwaddr offset, unsigned size)
{
    const Doorbell *doorbell = opaque;

    observe_access(doorbell);
    skerry_access_error(doorbell->dtu, "read from",
                        doorbell->region.addr + offset, "the DTU's doorbell");
    return 0;
}

static void log_ignored(const Doorbell *doorbell)
{
    /* A core stops only at its next branch, and may ring before that. */
    if (doorbell->dtu->state.supervision.switch_phase != SWITCH_VACATED) {
        skerry_guest_error(doorbell->dtu,
                           "DTU command while another is in progress");
    }
}

/*
 * A DTU resets or flushes its core within one step. If that core is executing
 * on another thread, the command is held back until it has stopped.
 */
static bool hold_back(const Doorbell *doorbell, uint64_t word)
{
    SkerryCore *core = doorbell->dtu->owner;
    SkerryElement *element =
        skerry_element(dtu_element_to_halt(doorbell->dtu, doorbell->set, word));
    SkerryCore *target =
        (SkerryCore *)object_dynamic_cast(OBJECT(element), TYPE_SKERRY_CORE);

    if (!target || target == core || !target->runner.is_in_thread) {
        return false;
    }
    core->held_back.doorbell = doorbell;
    core->held_back.word = word;
    doorbell->dtu->registers[doorbell->set]->status = ERR_BUSY;
    runner_stop_for(&target->runner, &core->held_back.target_stopped);
    core_update_runner(core);
    return true;
}

static void ring(const Doorbell *doorbell, uint64_t word)
{
    if (qemu_tcg_mttcg_enabled() && hold_back(doorbell, word)) {
        return;
    }
    if (!dtu_ring(doorbell->dtu, doorbell->set, word)) {
        log_ignored(doorbell);
    }
}

static void ring_held_back(Notifier *notifier, void *unused)
{
    SkerryCore *core =
        container_of(notifier, SkerryCore, held_back.target_stopped);
    const Doorbell *doorbell = core->held_back.doorbell;

    notifier_remove(notifier);
    core->held_back.doorbell = NULL;
    ring(doorbell, core->held_back.word);
    core_update_runner(core);
}

/*
 * A core looks for interrupts only between blocks of translated code, and
 * another thread can raise one within the block that rings. A stall would then
 * sleep through it.
 */
static bool is_about_to_be_interrupted(const SkerryCore *core)
{
    CPUState *cpu = core->runner.cpu;

    return (cpu->interrupt_request & CPU_INTERRUPT_HARD) &&
           (cpu_env(cpu)->eflags & IF_MASK);
}

static void doorbell_write(void *opaque, hwaddr offset, uint64_t word,
                           unsigned size)
{
    const Doorbell *doorbell = opaque;
    const SkerryCore *core = doorbell->dtu->owner;

    observe_access(doorbell);
    if (core->held_back.doorbell) {
        log_ignored(doorbell);
    } else {
        ring(doorbell,
             word | (is_about_to_be_interrupted(core) ? DTU_NO_STALL : 0));
    }
}

static const MemoryRegionOps doorbell_ops = {
    .read = doorbell_read,
    .write = doorbell_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 4, .max_access_size = 8 },
    .impl = { .min_access_size = 4, .max_access_size = 8 },
};

void core_doorbells_init(SkerryCore *core)
{
    for (unsigned set = 0; set < DTU_SETS; set++) {
        Doorbell *doorbell = &core->doorbells[set];

        doorbell->dtu = SKERRY_ELEMENT(core)->dtu;
        doorbell->set = set;
        memory_region_init_io(&doorbell->region, OBJECT(core), &doorbell_ops,
                              doorbell, "doorbell", LAYOUT_PAGE_SIZE);
        doorbell->region.io_within_tb = true;

        /* No DTU can reach it. */
        doorbell->region.disable_reentrancy_guard = true;
    }
    core->held_back.target_stopped.notify = ring_held_back;
}
