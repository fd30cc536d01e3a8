/*
 * The interconnect's place in QEMU's tree of devices
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_INTERCONNECT_H
#define SKERRY_INTERCONNECT_H

#include "hw/qdev-core.h"

#define TYPE_SKERRY_BUS "skerry-bus"

/* Makes /machine/interconnect, before any element. */
void skerry_interconnect_create(Object *machine);

/* What an element is realized on */
BusState *skerry_interconnect_bus(void);

#endif
