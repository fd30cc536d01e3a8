/*
 * The machine in QEMU's migration stream, which is what a snapshot holds
 *
 * Each part describes its own state, beside its code. It is saved only while no
 * core executes and no DTU is within a step. Blocks of state go in as they lie
 * in memory, so only the same build can load a stream.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_MIGRATION_H
#define SKERRY_MIGRATION_H

#include "migration/qemu-file-types.h"
#include "migration/vmstate.h"

extern const VMStateInfo vmstate_info_sparse;

/* A member without pointers. Its runs of zeros take next to no room. */
#define VMSTATE_SPARSE(member, Type)                                         \
    {                                                                        \
        .name = #member, .info = &vmstate_info_sparse, .flags = VMS_BUFFER,  \
        .offset = offsetof(Type, member), .size = sizeof_field(Type, member) \
    }

/* What functions save and load, which get the whole object */
#define VMSTATE_COMPUTED(title, functions)                         \
    {                                                              \
        .name = (title), .info = &(functions), .flags = VMS_SINGLE \
    }

/* Makes a stream refuse to load into another board, or with another seed. */
void skerry_migration_init(void);

/* Writes a stream for -incoming. The machine is held, and its clock stops. */
bool skerry_migration_save(const char *path, Error **errp);

#endif
