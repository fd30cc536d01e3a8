/*
 * The kernel's command line
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_SETTINGS_H
#define KERNEL_SETTINGS_H

#include "abi/boot.h"

#define SETTING_FIELD(name, initial, lowest, highest, meaning) uint64_t name;
typedef struct Settings {
    KERNEL_SETTINGS(SETTING_FIELD)
} Settings;

extern Settings settings;

/* Panics on a word that it cannot take. */
void settings_read(const BootInfo *info);

#endif
