/*
 * Stages that run on stream accelerators (thesis 6.6.3), or on stack cores
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/accelerator.h"

#include <stdlib.h>

#include "skerry/process.h"
#include "skerry/schedule.h"
#include "skerry/stack.h"
#include "userland/shell/launch.h"
#include "userland/shell/syntax/expand.h"

/* A prefix can only narrow the choice. */
static Status place(Command *command)
{
    Placement *wanted = &command->placement;
    Placement found;

    TRY(accelerator_find(command->accelerator->name, PE_STREAM, &found));
    if (command->place) {
        bool is_other = wanted->group != PE_ANY && wanted->group != found.group;

        found.kinds &= is_other ? 0 : wanted->kinds;
        found.pe = wanted->pe;
    }
    *wanted = found;
    return ERR_NONE;
}

static void fail_to_place(Command *command, Status status)
{
    const char *name = command->accelerator->name;

    if (status == ERR_NO_ACCELERATOR) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "%s: the board has no accelerator named '%s'; see lspe",
                     command->name, name);
    } else if (status == ERR_WRONG_ACCELERATOR) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "%s: '%s' is a request accelerator; run it with offload",
                     command->name, name);
    } else {
        command_fail(command, STATUS_CANNOT_RUN, "%s: %s", command->name,
                     status_text(status));
    }
}

static Status add_arguments(Command *command)
{
    for (size_t i = 1; i < command->arguments.count; i++) {
        TRY(accelerator_add_option(command->accelerator,
                                   command->arguments.items[i]));
    }
    return ERR_NONE;
}

static void prepare(Command *command)
{
    Status status = add_arguments(command);

    if (status == ERR_BAD_ARGUMENT) {
        command_fail(command, STATUS_MISUSE, "%s: an option is empty",
                     command->name);
    } else if (command->opened.count || command->served.count) {
        command_fail(command, STATUS_MISUSE,
                     "%s: an accelerator takes no services", command->name);
    } else {
        status = status ?: place(command);
        if (status != ERR_NONE) {
            fail_to_place(command, status);
        }
    }
}

static Status take_description(Command *command)
{
    static AcceleratorDescription description;

    TRY(accelerator_describe(command->path, &description));
    command->accelerator = allocate(sizeof(description));
    *command->accelerator = description;
    prepare(command);
    return ERR_NONE;
}

static void take_stack_program(Command *command)
{
    command->is_stack_program = true;
    if (command->opened.count || command->served.count) {
        command_fail(command, STATUS_MISUSE,
                     "%s: a stack program takes no services", command->name);
    } else if (!command->place) {
        command->placement = PLACEMENT_STACK_CORE;
    } else if (command->placement.kinds != 1U << PE_STACK) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "%s: cannot start on @%s: it needs a stack core",
                     command->name, command->place);
    }
}

static Status take_format(Command *command)
{
    uint64_t kinds;

    TRY(placement_kinds_for(command->path, &kinds));
    if (kinds == 1U << PE_STREAM) {
        return take_description(command);
    }
    if (kinds == 1U << PE_STACK) {
        take_stack_program(command);
    } else if (command->placement.kinds == 1U << PE_STACK) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "%s: cannot start on @%s: it is no stack program",
                     command->name, command->place);
    } else if (!(command->placement.kinds & PE_KINDS_X86)) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "@%s: such a PE runs no programs", command->place);
    }
    return ERR_NONE;
}

void stage_choose_pe(Command *command)
{
    Status status = take_format(command);

    if (status != ERR_NONE) {
        command_fail(command, STATUS_CANNOT_RUN, "%s: %s", command->name,
                     status_text(status));
    }
}

/* Whether a redirection replaces or copies a descriptor */
static bool redirects(const Command *command, int number)
{
    bool found = false;

    LIST_FOR_EACH (redirection, &command->stage->redirections, Redirection,
                   link) {
        char *target =
            expand_string(&command->shell->variables, redirection->target);
        const char *original = redirection_original(redirection->kind, target);
        int copied;

        found |= redirection->descriptor == number ||
                 (original && string_to_number(original, &copied) &&
                  copied == number);
        free(target);
    }
    return found;
}

static bool runs_on_accelerator(const Command *command)
{
    return command->kind == COMMAND_PROGRAM && command->accelerator;
}

bool stages_can_link(const Command *writer, const Command *reader)
{
    return runs_on_accelerator(writer) && runs_on_accelerator(reader) &&
           !redirects(writer, FD_OUTPUT) && !redirects(reader, FD_INPUT);
}

Status stages_link(Command *writer, Command *reader)
{
    TRY(process_link(&writer->vpe, &reader->vpe));
    writer->is_linked[PORT_OUTPUT] = true;
    reader->is_linked[PORT_INPUT] = true;

    /* With too few PEs for one gang, the reader begins another. */
    (void)schedule_join_gang(reader->vpe.selector, writer->vpe.selector);
    return ERR_NONE;
}

void stage_load_with_ports(Command *command)
{
    int streams[STREAM_PORTS];
    Status status;

    for (int port = 0; port < STREAM_PORTS; port++) {
        int fd = descriptors_get(&command->descriptors, port);

        streams[port] = fd == CLOSED ? STREAM_CLOSED : fd;
        if (command->is_linked[port]) {
            streams[port] = STREAM_LINKED;
        }
    }
    if (command->is_stack_program) {
        status = stack_load(&command->vpe, command->path,
                            command->arguments.items + 1, streams,
                            command->vpe.info.id);
    } else {
        status = accelerator_load(&command->vpe, command->accelerator, streams);
    }
    if (status == ERR_NOT_SUPPORTED) {
        command_fail(
            command, STATUS_CANNOT_RUN,
            "%s: %s can read this device only through a pipe", command->name,
            command->accelerator ? "an accelerator" : "a stack program");
    } else if (status != ERR_NONE) {
        command_fail(command, STATUS_CANNOT_RUN, "%s: cannot start: %s",
                     command->name, launch_explain(status));
    }
}
