/*
 * Replacing the caller's program by another, in the same VPE
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/load/replace.h"

#include "userland/lib/file/layer.h"
#include "userland/posix/memory/space.h"

static uint64_t staged_start(const Replacement *replacement)
{
    return replacement->target.offset + LAYOUT_POSIX;
}

static uint64_t staged_size(const Replacement *replacement)
{
    return replacement->end - LAYOUT_POSIX;
}

/* The new strings may be among the old, so they cannot go to their place. */
static Status find_room_for_strings(Replacement *replacement, size_t size)
{
    size_t old_size = START_INFO->header.strings_size;

    replacement->target.strings = START_INFO->strings + old_size;
    if (!range_fits(old_size, size, START_STRINGS_SIZE)) {
        replacement->allocated = size;
        replacement->target.strings = pages_allocate(size);
    }
    return replacement->target.strings ? ERR_NONE : ERR_NO_MEMORY;
}

/* The layer's account does not learn of it, so nothing is allocated after. */
static Status find_room_for_program(Replacement *replacement)
{
    uint64_t offset = posix_space->find(replacement->end, UINT64_MAX);

    if (offset < replacement->end) {
        return ERR_NO_MEMORY;
    }
    replacement->target.offset = offset;
    return ERR_NONE;
}

static Status stage(Replacement *replacement, Invocation *invocation,
                    Executable *program)
{
    LoadTarget *target = &replacement->target;
    StartHeader *start = &replacement->start;
    size_t size;

    TRY(load_check(target, program));
    TRY(invocation_measure(invocation, &size));
    replacement->end = align_up(program->end, LAYOUT_PAGE_SIZE);
    TRY(find_room_for_strings(replacement, size));
    TRY(find_room_for_program(replacement));
    TRY(load_place(target, program, &replacement->entry));
    start->ranges[start->range_count++] =
        space_stack_range(program->executes_stack);
    return invocation_write(invocation, target);
}

Status replacement_stage(Replacement *replacement, Invocation *invocation,
                         Executable *program)
{
    Status status;

    replacement->target = (LoadTarget){ .start = &replacement->start };
    replacement->allocated = 0;
    replacement->start = START_INFO->header;
    replacement->start.range_count = 0;
    status = stage(replacement, invocation, program);
    if (status != ERR_NONE) {
        replacement_abandon(replacement);
    }
    return status;
}

void replacement_abandon(const Replacement *replacement)
{
    if (replacement->target.offset) {
        (void)pager_unmap(PAGER_OWN_SPACE, staged_start(replacement),
                          staged_size(replacement));
    }
    if (replacement->allocated) {
        pages_free(replacement->target.strings, replacement->allocated);
    }
}

/* A program that found it would get the terminal for its closed descriptors. */
static void drop_terminal_grant(StartHeader *start)
{
    for (unsigned index = 0; index < start->grant_count; index++) {
        if (strcmp(start->grants[index].name, TERMINAL_SERVICE) == 0) {
            start->grants[index] = start->grants[--start->grant_count];
            return;
        }
    }
}

static _Noreturn void restart(const Replacement *replacement)
{
    const StartHeader *start = &replacement->start;
    const StartRange *stack = &start->ranges[start->range_count - 1];
    PagerRequest request = {
        .operation = PAGER_RESTART,
        .rights = stack->rights,
        .address = staged_start(replacement),
        .size = staged_size(replacement),
        .new_address = stack->start,
        .new_size = stack->size,
    };
    HelperRestart order = {
        .note = { start->id, start->identity.file_size,
                  start->identity.build_id },
    };

    _Static_assert(sizeof(order.request) == sizeof(request), "it has room");
    memcpy(order.request, &request, sizeof(request));
    HELPER_PAGE->entry = replacement->entry;
    HELPER_PAGE->stack_top = START_STACK_END;
    HELPER_PAGE->restart = order;
    __asm__ volatile("hlt" : : : "memory");
    __builtin_unreachable();
}

void replacement_enter(Replacement *replacement)
{
    StartHeader *start = &replacement->start;

    vfs_hand_over(start);
    process_hand_over(start);
    drop_terminal_grant(start);
    selectors_free_all();
    endpoints_vacate();
    replies_drain();

    memmove(START_INFO->strings, replacement->target.strings,
            start->strings_size);
    START_INFO->header = *start;
    restart(replacement);
}
