/*
 * Starts a program through the process server
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/launch.h"

#include <string.h>

#include "skerry/pager.h"
#include "skerry/process.h"
#include "skerry/schedule.h"
#include "userland/shell/accelerator.h"
#include "userland/shell/confine.h"
#include "userland/shell/services.h"

/* It has the shell's own priority so far, and can get no higher one. */
static Status lower_priority(const Command *command)
{
    Status status =
        schedule_set_priority(command->vpe.selector, command->priority);

    return status == ERR_PRIORITY_TOO_HIGH ? ERR_NONE : status;
}

static Status create_at(Command *command, uint32_t job,
                        const Placement *placement)
{
    const char *slash = strrchr(command->name, '/');
    const char *name = slash ? slash + 1 : command->name;

    return command->confinement
               ? process_create_limited(&command->vpe, name, job, placement,
                                        &command->confinement->limits)
               : process_create(&command->vpe, name, job, placement);
}

/*
 * Any program may fork, which takes a pager. So it had better share a paged
 * core than have a scratchpad to itself, and fail only when the machine is
 * busy.
 */
static Status create_process(Command *command, uint32_t job)
{
    static const Placement paged = { 1ULL << PE_PAGED, PE_ANY, PE_ANY };

    if (!command->place && !stage_has_ports(command) && pager_is_available()) {
        Status status = create_at(command, job, &paged);

        if (status != ERR_NO_SUCH_PE) {
            return status;
        }
    }
    return create_at(command, job, &command->placement);
}

bool launch_reserve(Command *command, uint32_t job)
{
    Status status = create_process(command, job);

    command->reserved = status == ERR_NONE;
    if (command->reserved) {
        status = lower_priority(command);
    }
    if (status == ERR_NO_SUCH_PE && command->is_stack_program) {
        shell_complain(command->shell, "%s: %s", command->name,
                       status_text(ERR_NO_STACK_CORE));
    } else if (status == ERR_NO_SUCH_PE && command->place &&
               command->accelerator) {
        shell_complain(
            command->shell, "%s: cannot start on @%s: it needs a PE of '%s'",
            command->name, command->place, command->accelerator->name);
    } else if (status != ERR_NONE && command->place) {
        shell_complain(command->shell, "%s: cannot start on @%s: %s",
                       command->name, command->place, launch_explain(status));
    } else if (status != ERR_NONE) {
        shell_complain(command->shell, "%s: cannot start: %s", command->name,
                       launch_explain(status));
    }
    return status == ERR_NONE;
}

void launch_abandon(Command *command)
{
    if (command->reserved) {
        services_withdraw(&command->shell->services, command->vpe.info.id);
        process_discard(&command->vpe);
        command->reserved = false;
    }
}

static bool is_script(const char *path)
{
    int fd;

    if (vfs_open(VFS_CWD, path, OPEN_READ | OPEN_CLOSE_ON_EXEC, 0, &fd) !=
        ERR_NONE) {
        return false;
    }
    bool binary = file_is_binary(fd);

    (void)file_close(fd);
    return !binary;
}

static Status load_script(Command *command, char *const environment[])
{
    Strings arguments = { 0 };

    strings_add_copy(&arguments, SHELL_PATH);
    strings_add_copy(&arguments, "--");
    strings_add_copy(&arguments, command->path);
    for (size_t i = 1; i < command->arguments.count; i++) {
        strings_add_copy(&arguments, command->arguments.items[i]);
    }
    Status status =
        vpe_load(&command->vpe, SHELL_PATH, arguments.items, environment);

    strings_free(&arguments);
    return status;
}

static Status load_program(Command *command)
{
    Strings environment = { 0 };

    variables_list(command->variables, true, &environment);

    Status status = vpe_load(&command->vpe, command->path,
                             command->arguments.items, environment.items);

    if (status == ERR_NOT_EXECUTABLE && is_script(command->path)) {
        status = load_script(command, environment.items);
    }
    strings_free(&environment);
    return status;
}

const char *launch_explain(Status status)
{
    return status == ERR_EMPTY_SELECTOR || status == ERR_REVOKED
               ? "a server has ended meanwhile"
               : status_text(status);
}

/* A VPE ends if the pager has nothing for a page that we write to. */
static const char *cause_of(const Command *command, Status status)
{
    if (status != ERR_WRONG_VPE && status != ERR_BAD_REMOTE_ADDRESS) {
        return launch_explain(status);
    }
    return command->confinement
               ? "it ended while it was loaded; is its quota too small?"
               : "it ended while it was loaded; is the memory used up?";
}

static void fail_to_load(Command *command, Status status)
{
    const VpeInfo *info = &command->vpe.info;

    if (status == ERR_PROGRAM_TOO_LARGE && command->vpe.has_pager) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "%s: too large for the address space", command->name);
    } else if (status == ERR_PROGRAM_TOO_LARGE) {
        command_fail(command, STATUS_CANNOT_RUN, "%s: %s (PE %u has %lu KiB)",
                     command->name, status_text(status), info->pe,
                     info->memory_size / 1024);
    } else {
        command_fail(command, STATUS_CANNOT_RUN, "%s: %s", command->name,
                     cause_of(command, status));
    }
}

static void fail_to_start(Command *command, Status status)
{
    command_fail(command, STATUS_CANNOT_RUN, "%s: cannot start: %s",
                 command->name, cause_of(command, status));
}

static Status equip(Command *command)
{
    const List *services = &command->shell->services;
    Inheritance inheritance = {
        .flags = INHERIT_MOUNTS | INHERIT_SERVICES,
        .files = command->descriptors.files,
        .file_count = DESCRIPTOR_LIMIT,
    };

    TRY(command->confinement ? confine_bequeath(command)
                             : vfs_bequeath(&command->vpe, &inheritance));
    TRY(process_give_session(&command->vpe));
    for (size_t i = 0; i < command->opened.count; i++) {
        TRY(services_grant(services, command->opened.items[i], RIGHT_OPEN,
                           &command->vpe));
    }
    return ERR_NONE;
}

static Status make_server(Command *command, const char *name)
{
    List *services = &command->shell->services;

    TRY(services_create(services, name, command->vpe.info.id));
    return services_grant(services, name, RIGHT_SERVE, &command->vpe);
}

static void grant_served(Command *command)
{
    for (size_t i = 0; i < command->served.count; i++) {
        const char *name = command->served.items[i];

        if (services_have(&command->shell->services, name, 0)) {
            command_fail(command, STATUS_CANNOT_RUN,
                         "serve: there is a service named '%s' already", name);
            return;
        }
        Status status = make_server(command, name);

        if (status != ERR_NONE) {
            fail_to_start(command, status);
            return;
        }
    }
}

static void load_and_equip(Command *command)
{
    Status status = load_program(command);

    if (status != ERR_NONE) {
        fail_to_load(command, status);
        return;
    }
    status = equip(command);
    if (status != ERR_NONE) {
        fail_to_start(command, status);
        return;
    }
    grant_served(command);
}

void launch_load(Command *command)
{
    (stage_has_ports(command) ? stage_load_with_ports
                              : load_and_equip)(command);
}

void launch_start(Command *command, bool is_counted)
{
    Status status = is_counted ? process_start_counted(&command->vpe)
                               : process_start(&command->vpe);

    command->reserved = false;
    if (status != ERR_NONE) {
        services_withdraw(&command->shell->services, command->vpe.info.id);
        fail_to_start(command, status);
    }
}
