/*
 * The types and constants that the debugger reads from this file's DWARF
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/file.h"
#include "abi/grants.h"
#include "abi/host.h"
#include "abi/note.h"
#include "abi/pager.h"
#include "abi/process.h"
#include "abi/start.h"
#include "kernel/objects.h"
#include "kernel/pool.h"
#include "kernel/x86/core.h"
#include "qemu-hw/dtu/state.h"
#include "userland/helper/helper.h"

/* A macro leaves no trace in DWARF, but an enumerator does. */
#define KEEP(name)            \
    enum {                    \
        MACRO_##name = (name) \
    }

KEEP(DTU_FIRST_CONTEXT);
KEEP(DTU_NO_ELEMENT);
KEEP(DTU_NO_ENDPOINT);
KEEP(KERNEL_BASE);
KEEP(KERNEL_LOAD_ADDRESS);
KEEP(LAYOUT_DRAM_WINDOW);
KEEP(LAYOUT_DTU_HELPER);
KEEP(LAYOUT_DTU_PROGRAM);
KEEP(LAYOUT_PROGRAM);
KEEP(LAYOUT_START_INFO);
KEEP(SEGMENT_USER_CODE);
KEEP(X86_KERNEL_CODE);
