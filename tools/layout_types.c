/*
 * The types and constants that the debugger reads from this file's DWARF
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/bank.h"
#include "abi/file.h"
#include "abi/grants.h"
#include "abi/host.h"
#include "abi/note.h"
#include "abi/pager.h"
#include "abi/process.h"
#include "abi/start.h"
#include "accel/support/stack/state.h"
#include "accel/support/state.h"
#include "kernel/objects.h"
#include "kernel/pool.h"
#include "kernel/x86/core.h"
#include "qemu-hw/dtu/state.h"
#include "qemu-hw/semaphores/unit.h"
#include "qemu-hw/tracer/record.h"
#include "userland/helper/helper.h"

/* A macro leaves no trace in DWARF, but an enumerator does. */
#define KEEP(name)            \
    enum {                    \
        MACRO_##name = (name) \
    }

KEEP(BANK_WINDOW);
KEEP(DTU_FIRST_BANK);
KEEP(DTU_FIRST_CONTEXT);
KEEP(DTU_MAX_BANKS);
KEEP(DTU_NO_ELEMENT);
KEEP(DTU_NO_ENDPOINT);
KEEP(DTU_NO_SLOT);
KEEP(DTU_UNLIMITED_CREDITS);
KEEP(EVENT_DRAINED);
KEEP(EVENT_INTERRUPT);
KEEP(EVENT_READABLE);
KEEP(EVENT_UNLOCKED);
KEEP(EVENT_CHANGED);
KEEP(EVENT_WRITABLE);
KEEP(GRANTS_PER_LEAF);
KEEP(KERNEL_BASE);
KEEP(KERNEL_LOAD_ADDRESS);
KEEP(LAYOUT_BOOT_INFO);
KEEP(LAYOUT_DRAM_WINDOW);
KEEP(LAYOUT_DTU_HELPER);
KEEP(LAYOUT_DTU_PROGRAM);
KEEP(LAYOUT_HELPER_PAGE);
KEEP(LAYOUT_MAP_SPAN);
KEEP(LAYOUT_PROGRAM);
KEEP(LAYOUT_START_INFO);
KEEP(MESSAGE_FROM_KERNEL);
KEEP(MESSAGE_IS_REPLY);
KEEP(MESSAGE_WANTS_REPLY);
KEEP(MISS_WRITE);
KEEP(OPEN_ACCESS_MASK);
KEEP(OPEN_READ);
KEEP(OPEN_READ_WRITE);
KEEP(OPEN_WRITE);
KEEP(PE_KINDS_PAGED);
KEEP(PROCESS_ANY);
KEEP(PROCESS_GROUP);
KEEP(RIGHT_DOWN);
KEEP(RIGHT_EXECUTE);
KEEP(RIGHT_INSPECT);
KEEP(RIGHT_OPEN);
KEEP(RIGHT_READ);
KEEP(RIGHT_SERVE);
KEEP(RIGHT_UP);
KEEP(RIGHT_WRITE);
KEEP(SEGMENT_USER_CODE);
KEEP(STREAM_COMPLAINT);
KEEP(STREAM_OPTIONS_SIZE);
KEEP(STREAM_SETUP);
KEEP(X86_KERNEL_CODE);
