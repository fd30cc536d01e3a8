/*
 * Running a function in a copy of the caller (thesis 3.5.3)
 *
 * The child gets the parent's memory at the same addresses: copy-on-write if
 * the parent has a pager (thesis 5.12.4), and else as a copy. It starts below
 * the parent's stack frames, so pointers into them hold, and first forgets all
 * that the library knew about the parent's VPE.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"

/* The parent sets these before it copies itself. */
static VpeFunction *clone_function;
static void *clone_argument;
static uint64_t clone_stack __attribute__((used));

__attribute__((used)) static _Noreturn void clone_main(void)
{
    replies_reset();
    server_reset();
    process_reset();
    counters_forget();
    endpoints_reset();
    posix_continue_clone();
    vfs_start(START_INFO->files, START_INFO->header.files_size);
    vpe_exit(clone_function(clone_argument));
}

__attribute__((naked)) static void clone_entry(void)
{
    __asm__(".cfi_undefined %rip\n\t"
            "movq clone_stack(%rip), %rsp\n\t"
            "call clone_main");
}

static Status check_range(void *context, uint64_t start, uint64_t size)
{
    const Vpe *vpe = context;

    return range_fits(start, size, vpe->info.memory_size)
               ? ERR_NONE
               : ERR_PROGRAM_TOO_LARGE;
}

static Status copy_range(void *context, uint64_t start, uint64_t size)
{
    Vpe *vpe = context;

    return memory_gate_write(&vpe->memory, start, (const void *)start, size);
}

static Status visit_memory(PosixRangeVisitor *visit, Vpe *vpe)
{
    /* A caller may have moved to a stack on its heap. */
    uint64_t stack =
        clone_stack < LAYOUT_STACK_END ? clone_stack : LAYOUT_STACK;

    TRY(visit(vpe, (uintptr_t)START_INFO->strings,
              START_INFO->header.strings_size));
    TRY(visit(vpe, stack, LAYOUT_STACK_END - stack));
    TRY(visit(vpe, LAYOUT_PROGRAM, start_program_end - LAYOUT_PROGRAM));
    return posix_visit_memory(visit, vpe);
}

static Status copy_memory(Vpe *vpe)
{
    TRY(visit_memory(check_range, vpe));
    if (vpe->has_pager) {
        TRY(space_make_flat(vpe));
    }
    return visit_memory(copy_range, vpe);
}

/* Our stack is far beyond the end of any scratchpad. */
static Status share_memory(Vpe *vpe, unsigned flags)
{
    return vpe->has_pager
               ? pager_create_space(vpe, PAGER_CLONE | flags, &vpe->space)
               : ERR_NOT_PAGED;
}

Status clone_load(Vpe *vpe, unsigned flags, VpeFunction *function,
                  void *argument)
{
    TRY(vpe_check_loadable(vpe));
    clone_function = function;
    clone_argument = argument;
    clone_stack = align_down((uintptr_t)__builtin_frame_address(0), 16);
    posix_prepare_clone();
    TRY(START_INFO->header.pager_endpoint ? share_memory(vpe, flags)
                                          : copy_memory(vpe));
    vpe->start.arguments_offset = START_INFO->header.arguments_offset;
    vpe->start.strings_size = START_INFO->header.strings_size;
    vpe->start.identity = START_INFO->header.identity;
    vpe->entry = (uintptr_t)clone_entry;
    return ERR_NONE;
}

Status vpe_load_clone(Vpe *vpe, VpeFunction *function, void *argument)
{
    return clone_load(vpe, 0, function, argument);
}
