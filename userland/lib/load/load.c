/*
 * Loading a program into a child VPE (thesis 3.5.3), or beside the caller's own
 *
 * Everything is checked before the first byte is written.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/load/invocation.h"

#define POSIX_LAYER_PATH "/lib/posix"

/* With no room for a heap, a static glibc faults before it reaches main. */
#define LEAST_HEAP (256 * 1024)

Status load_check(const LoadTarget *target, Executable *program)
{
    uint64_t limit =
        target_has_pager(target) ? START_GUARD : target->vpe->info.memory_size;

    return executable_parse(program, LAYOUT_PROGRAM, limit - LEAST_HEAP);
}

static Status prepare_memory(const LoadTarget *target)
{
    return target->vpe && target->vpe->has_pager ? space_make_empty(target->vpe)
                                                 : ERR_NONE;
}

static Status place_posix_layer(const LoadTarget *target, Executable *layer,
                                uint64_t *entry)
{
    TRY(executable_parse(layer, LAYOUT_POSIX, LAYOUT_POSIX_END));
    *entry = layer->entry;
    TRY(prepare_memory(target));
    return segments_load(target, layer);
}

/* The entry point of the executable that holds this code */
void skerry_start(void);

/* For an exec, /lib/posix maps itself again and need not open its file. */
static bool repeat_own_layer(const LoadTarget *target, uint64_t *entry)
{
    uint64_t end = align_up(posix_layer_data.end, LAYOUT_PAGE_SIZE);

    *entry = (uintptr_t)skerry_start;
    return !target->vpe && end <= LAYOUT_POSIX_END &&
           pager_repeat(LAYOUT_POSIX, end - LAYOUT_POSIX,
                        target->offset + LAYOUT_POSIX) == ERR_NONE;
}

static Status load_posix_layer(const LoadTarget *target, uint64_t *entry)
{
    Executable layer;
    Status status;

    if (repeat_own_layer(target, entry)) {
        return ERR_NONE;
    }
    status = executable_open(&layer, POSIX_LAYER_PATH);
    if (status != ERR_NONE) {
        return status == ERR_NOT_FOUND ? ERR_NO_POSIX_LAYER : status;
    }
    status = place_posix_layer(target, &layer, entry);
    executable_close(&layer);
    return status;
}

Status load_place(const LoadTarget *target, Executable *program,
                  uint64_t *entry)
{
    StartHeader *start = target->start;

    *entry = program->entry;
    TRY(program->is_native ? prepare_memory(target)
                           : load_posix_layer(target, entry));
    TRY(segments_load(target, program));
    start->entry = program->entry;
    start->segments = program->segments_address;
    start->segment_count =
        program->segments_address ? program->header.segment_count : 0;
    start->end = program->end;
    start->identity = (ProgramIdentity){ program->size, program->build_id };
    return ERR_NONE;
}

static Status load_child(Vpe *vpe, Executable *program, Invocation *invocation)
{
    LoadTarget target = { vpe, &vpe->start, .strings = START_INFO->strings };
    uint64_t entry;
    size_t size;

    TRY(vpe_check_loadable(vpe));
    TRY(load_check(&target, program));
    TRY(invocation_measure(invocation, &size));

    TRY(load_place(&target, program, &entry));
    if (vpe->has_pager) {
        TRY(space_add_stack(vpe, program->executes_stack));
    }
    TRY(invocation_write(invocation, &target));
    vpe->entry = entry;
    return ERR_NONE;
}

Status vpe_load(Vpe *vpe, const char *path, char *const arguments[],
                char *const environment[])
{
    Invocation invocation;
    Executable program;
    Status status;

    invocation_init(&invocation, path, arguments, environment);
    TRY(invocation_open(&invocation, path, &program));
    status = load_child(vpe, &program, &invocation);
    executable_close(&program);
    if (status == ERR_NOT_EXECUTABLE && invocation.scripts > 0) {
        return ERR_BAD_INTERPRETER;
    }
    return status;
}

Status vpe_load_memory(Vpe *vpe, MemoryGate *image, uint64_t size,
                       char *const arguments[], char *const environment[])
{
    Invocation invocation;
    Executable program;

    invocation_init(&invocation, "", arguments, environment);
    TRY(executable_open_memory(&program, image, size));
    return load_child(vpe, &program, &invocation);
}
