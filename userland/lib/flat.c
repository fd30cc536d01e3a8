/*
 * Mapping memory eagerly, for VPEs without a pager (thesis 5.9.2)
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"

Status vpe_map(Selector vpe, uint64_t address, const MemoryGate *memory,
               uint64_t offset, uint64_t size, unsigned rights)
{
    for (uint64_t done = 0, step; done < size; done += step) {
        step = min_u64(size - done,
                       LAYOUT_MAP_SPAN - (address + done) % LAYOUT_MAP_SPAN);
        TRY(SYSCALL(map, .vpe = vpe, .address = address + done,
                    .memory = memory->selector, .offset = offset + done,
                    .size = step, .rights = rights));
    }
    return ERR_NONE;
}

Status vpe_map_flat(Selector vpe, uint64_t memory_size, Selector destination)
{
    MemoryGate memory = { .selector = destination };

    TRY(SYSCALL(create_memory, .destination = destination, .size = memory_size,
                .rights = RIGHTS_MEMORY));
    TRY(vpe_map(vpe, LAYOUT_START_INFO, &memory, LAYOUT_START_INFO,
                LAYOUT_POSIX_END - LAYOUT_START_INFO, RIGHTS_MEMORY));
    return vpe_map(vpe, LAYOUT_STACK, &memory, LAYOUT_STACK,
                   memory_size - LAYOUT_STACK, RIGHTS_MEMORY);
}
