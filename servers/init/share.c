/*
 * One copy of the library's code for init, the servers and the shell
 *
 * QEMU finds translated code by its physical address. With a copy for each of
 * them, it would translate nearly twice as much in a boot.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/init/share.h"

#include <string.h>

#include "abi/init.h"
#include "abi/layout.h"
#include "skerry/syscall.h"

/* From userland/lib/shared.ld; whole pages */
extern const char skerry_shared_start[], skerry_shared_end[];

static bool has_same_library(Vpe *vpe)
{
    char page[LAYOUT_PAGE_SIZE];

    for (const char *own = skerry_shared_start; own < skerry_shared_end;
         own += sizeof(page)) {
        Status status =
            memory_gate_read(&vpe->memory, (uintptr_t)own, page, sizeof(page));

        if (status != ERR_NONE || memcmp(page, own, sizeof(page)) != 0) {
            return false;
        }
    }
    return true;
}

Status share_library(Vpe *vpe)
{
    const MemoryGate frames = { .selector = SEL_INIT_FRAMES };
    uint64_t start = (uintptr_t)skerry_shared_start;
    VpeInfo own;

    TRY(SYSCALL_QUERY(inspect_vpe, &own, .vpe = SEL_VPE));
    if (own.kind != PE_PAGED || vpe->info.kind != PE_PAGED ||
        !has_same_library(vpe)) {
        return ERR_NONE;
    }
    return vpe_map(vpe->selector, start, &frames, start,
                   (uintptr_t)skerry_shared_end - start,
                   RIGHT_READ | RIGHT_EXECUTE);
}
