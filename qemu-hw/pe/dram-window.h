/*
 * A paged core's view of the DRAM, which its DTU limits page by page
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_DRAM_WINDOW_H
#define SKERRY_DRAM_WINDOW_H

#include "../element.h"

typedef struct DramWindow {
    IOMMUMemoryRegion region;
    Dtu *dtu;
} DramWindow;

/* Puts the window on the core's bus. The PE uses the DRAM already. */
void dram_window_init(DramWindow *window, SkerryElement *pe, MemoryRegion *bus);

#endif
