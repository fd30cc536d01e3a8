/*
 * A PE with an x86-64 core and a scratchpad (the thesis's type A)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_CORE_H
#define SKERRY_CORE_H

#include "element.h"

#define TYPE_SKERRY_CORE "skerry-core"
OBJECT_DECLARE_SIMPLE_TYPE(SkerryCore, SKERRY_CORE)

typedef struct Doorbell {
    MemoryRegion region;
    Dtu *dtu;
    DtuSet set;
} Doorbell;

struct SkerryCore {
    SkerryElement parent_obj;

    /* All that the core can address: the scratchpad and the doorbells */
    MemoryRegion bus;
    Doorbell doorbells[DTU_SETS];

    Runner runner;
    bool started;
};

#endif
