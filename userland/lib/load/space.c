/*
 * The address space of a child that has a pager (thesis 5.9.4)
 *
 * It is made only when the program is loaded, because until then nobody knows
 * whether it is to be empty or a clone. So the record of the child's files
 * waits in the parent until the start.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"

static Status space_map_zeros(const Vpe *vpe, uint64_t start, uint64_t size,
                              unsigned rights)
{
    return pager_map(vpe->space,
                     &(PagerMapping){ start, size, .rights = rights }, 1);
}

Status space_make_empty(Vpe *vpe)
{
    vpe->start.range_count = 0;
    if (vpe->space) {
        /* An earlier program got part of the way. */
        TRY(pager_unmap(vpe->space, LAYOUT_START_INFO,
                        LAYOUT_PAGED_END - LAYOUT_START_INFO));
    } else {
        TRY(pager_create_space(vpe, 0, &vpe->space));
    }
    return space_map_zeros(vpe, LAYOUT_START_INFO, sizeof(StartInfo),
                           RIGHT_READ | RIGHT_WRITE);
}

Status space_make_flat(Vpe *vpe)
{
    TRY(space_make_empty(vpe));
    vpe->start.pager_endpoint = 0;
    TRY(space_map_zeros(vpe, LAYOUT_POSIX, LAYOUT_POSIX_END - LAYOUT_POSIX,
                        RIGHTS_MEMORY));
    return space_map_zeros(vpe, LAYOUT_STACK,
                           vpe->info.memory_size - LAYOUT_STACK, RIGHTS_MEMORY);
}

StartRange space_stack_range(bool executable)
{
    return (StartRange){
        .start = START_STACK,
        .size = START_STACK_END - START_STACK,
        .rights = executable ? RIGHTS_MEMORY : RIGHT_READ | RIGHT_WRITE,
    };
}

Status space_add_stack(Vpe *vpe, bool executable)
{
    uint64_t top = START_STACK_END;
    StartRange stack = space_stack_range(executable);

    TRY(space_map_zeros(vpe, stack.start, stack.size, stack.rights));
    vpe->start.ranges[vpe->start.range_count++] = stack;
    return memory_gate_write(
        &vpe->memory, LAYOUT_HELPER_PAGE + offsetof(HelperPage, stack_top),
        &top, sizeof(top));
}

Status space_put_files(Vpe *vpe, const void *data, size_t size)
{
    if (!vpe->has_pager || vpe->entry || size == 0) {
        return memory_gate_write(&vpe->memory, (uintptr_t)START_INFO->files,
                                 data, size);
    }
    vpe->waiting_files = pages_allocate(size);
    if (!vpe->waiting_files) {
        return ERR_NO_MEMORY;
    }
    memcpy(vpe->waiting_files, data, size);
    return ERR_NONE;
}

void space_drop_files(Vpe *vpe)
{
    pages_free(vpe->waiting_files, vpe->start.files_size);
    vpe->waiting_files = NULL;
}

Status space_complete(Vpe *vpe)
{
    if (vpe->waiting_files) {
        TRY(space_put_files(vpe, vpe->waiting_files, vpe->start.files_size));
        space_drop_files(vpe);
    }
    return memory_gate_write(&vpe->memory, (uintptr_t)START_INFO->header.ranges,
                             vpe->start.ranges,
                             vpe->start.range_count * sizeof(StartRange));
}
