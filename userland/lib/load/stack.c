/*
 * Loading a program and its supervisor into a VPE on a stack core
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/stack.h"
#include "userland/lib/load/executable.h"

#define SUPERVISOR_PATH "/lib/stack-supervisor"

#define ARGUMENTS_SIZE (STACK_PROGRAM - STACK_ARGUMENTS)

/* The image has to lie between the two addresses, and start at the first. */
static Status copy_image(Vpe *vpe, Executable *file, uint64_t origin,
                         uint64_t end)
{
    StackHeader header;

    memcpy(&header, file->head, sizeof(header));
    if (memcmp(header.magic, STACK_MAGIC, sizeof(header.magic)) != 0) {
        return ERR_NOT_EXECUTABLE;
    }
    if (file->size < sizeof(header) ||
        header.size != file->size - sizeof(header)) {
        return ERR_DAMAGED_STACK_PROGRAM;
    }
    if (header.origin != origin) {
        return ERR_BAD_LOAD_ADDRESS;
    }
    if (!range_fits(origin, header.size, end)) {
        return ERR_PROGRAM_TOO_LARGE;
    }
    for (uint64_t at = 0; at < header.size; at += sizeof(load_buffer)) {
        size_t size = min_u64(header.size - at, sizeof(load_buffer));

        TRY(executable_read(file, sizeof(header) + at, load_buffer, size));
        TRY(memory_gate_write(&vpe->memory, origin + at, load_buffer, size));
    }
    return ERR_NONE;
}

static Status load_image(Vpe *vpe, const char *path, uint64_t origin,
                         uint64_t end)
{
    Executable file;
    Status status;

    TRY(executable_open(&file, path));
    status = copy_image(vpe, &file, origin, end);
    executable_close(&file);
    return status;
}

static Status load_supervisor(Vpe *vpe)
{
    Status status =
        load_image(vpe, SUPERVISOR_PATH, STACK_SUPERVISOR, STACK_ARGUMENTS);

    switch (status) {
    case ERR_NOT_FOUND:
    case ERR_DENIED:
    case ERR_NOT_EXECUTABLE:
    case ERR_DAMAGED_STACK_PROGRAM:
    case ERR_BAD_LOAD_ADDRESS:
    case ERR_PROGRAM_TOO_LARGE:
        return ERR_NO_SUPERVISOR;
    default:
        return status;
    }
}

static Status put_arguments(Vpe *vpe, char *const arguments[])
{
    uint64_t count = 0;
    size_t used = sizeof(count);

    _Static_assert(sizeof(load_buffer) >= ARGUMENTS_SIZE, "it has room");
    for (; arguments[count]; count++) {
        size_t size = strlen(arguments[count]) + 1;

        if (!range_fits(used, size, ARGUMENTS_SIZE)) {
            return ERR_ARGUMENTS_TOO_LONG;
        }
        memcpy(load_buffer + used, arguments[count], size);
        used += size;
    }
    memcpy(load_buffer, &count, sizeof(count));
    return memory_gate_write(&vpe->memory, STACK_ARGUMENTS, load_buffer, used);
}

Status stack_load(Vpe *vpe, const char *path, char *const arguments[],
                  const int streams[STREAM_PORTS], uint32_t id)
{
    StackProcess process = { id, vpe->info.memory_size };

    if (vpe->info.kind != PE_STACK) {
        return ERR_WRONG_ARCHITECTURE;
    }
    if (vpe->entry) {
        return ERR_ALREADY_LOADED;
    }
    for (unsigned port = 0; port < STREAM_PORTS; port++) {
        if (streams[port] < STREAM_CLOSED) {
            return ERR_BAD_FILE;
        }
    }
    TRY(put_arguments(vpe, arguments));
    TRY(load_image(vpe, path, STACK_PROGRAM, process.memory_size));
    TRY(load_supervisor(vpe));
    TRY(memory_gate_write(&vpe->memory, STACK_PROCESS, &process,
                          sizeof(process)));
    return load_ports(vpe, streams, "", 0);
}
