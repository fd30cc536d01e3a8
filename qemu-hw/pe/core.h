/*
 * A PE with an x86-64 core: with a scratchpad, or paged (types A and C)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_CORE_H
#define SKERRY_CORE_H

#include "cpu.h"
#include "exec/insn-count.h"

#include "dram-window.h"
#include "../element.h"

#define TYPE_SKERRY_CORE "skerry-core"
OBJECT_DECLARE_SIMPLE_TYPE(SkerryCore, SKERRY_CORE)

typedef struct Doorbell {
    MemoryRegion region;
    Dtu *dtu;
    DtuSet set;
} Doorbell;

struct SkerryCore {
    SkerryElement parent_obj;

    uint32_t banks; /* set before it is realized */

    /* All that the core can address: its memory, the doorbells, the window */
    MemoryRegion bus;
    Doorbell doorbells[DTU_SETS];

    /* Of a paged core */
    MemoryRegion registers;
    DramWindow window;

    Runner runner;
    bool started;
    InsnCounts executed; /* that the DTU has yet to collect */

    /* A command that waits for another core's thread */
    struct {
        const Doorbell *doorbell;
        uint64_t word;
        Notifier target_stopped;
    } held_back;

    /* For whom the probe has last set the breakpoints, and which ones */
    uint32_t probed_vpe;
    uint64_t probed_version;

    /* The machine-check registers at power-on: a reset leaves them alone. */
    uint64_t mcg_ctl;
    uint64_t mce_banks[MCE_BANKS_DEF * 4];
};

/* After a change to any of the three things that keep a core from running */
static inline void core_update_runner(SkerryCore *core)
{
    runner_set_awake(&core->runner, core->started &&
                                        !core->held_back.doorbell &&
                                        !core->parent_obj.dtu->state.stalled);
}

#endif
