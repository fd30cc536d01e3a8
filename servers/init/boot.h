/*
 * What the kernel left for init: the boot modules, the manifest among them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef INIT_BOOT_H
#define INIT_BOOT_H

#include "abi/manifest.h"
#include "skerry/gate.h"

typedef struct Module {
    MemoryGate memory;
    uint64_t file_size;
} Module;

/* Fails with ERR_NOT_FOUND. */
Status module_find(const char *name, Module *module);

/*
 * Reads the manifest, and checks that its strings and counts hold. `arguments`
 * are then those of all its programs, one after the other.
 */
Status manifest_read(const Manifest **manifest, char **arguments);

#endif
