/*
 * Gives a program its PE, its quota and exactly the capabilities that it names
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/init/program.h"

#include <string.h>

#include "servers/init/boot.h"
#include "servers/init/port.h"
#include "skerry/capability.h"
#include "skerry/syscall.h"
#include "util/format.h"
#include "util/macros.h"

#define MODULE_ENTRY(name) name,
static const char *const module_names[] = { MANIFEST_MODULES(MODULE_ENTRY) };

Status program_create_service(Program *program)
{
    if (!program->description->service[0]) {
        return ERR_NONE;
    }
    TRY(selector_allocate(1, &program->service));
    return SYSCALL(create_service, .destination = program->service);
}

static Status share_of_rest(unsigned percent, Resources *share)
{
    QuotaInfo own;

    TRY(SYSCALL_QUERY(inspect_quota, &own, .quota = SEL_QUOTA));
    share->memory = align_down(
        (own.limit.memory - own.used.memory) * percent / 100, LAYOUT_PAGE_SIZE);
    share->objects = (own.limit.objects - own.used.objects) * percent / 100;
    share->vpes = (own.limit.vpes - own.used.vpes) * percent / 100;
    return ERR_NONE;
}

static Status make_quota(const ManifestProgram *description, Selector *quota)
{
    Resources wanted = description->resources;

    if (description->quota == QUOTA_SHARED) {
        *quota = SEL_QUOTA;
        return ERR_NONE;
    }
    if (description->quota == QUOTA_PERCENT) {
        TRY(share_of_rest(description->percent, &wanted));
    }
    TRY(selector_allocate(1, quota));
    return SYSCALL(derive_quota, .destination = *quota, .quota = SEL_QUOTA,
                   .memory = wanted.memory, .objects = wanted.objects,
                   .vpes = wanted.vpes, .rights = RIGHTS_ALL);
}

static Status create(Program *program)
{
    const ManifestProgram *description = program->description;
    Placement placement = PLACEMENT_ANY_CORE;
    Selector quota;

    if (description->placement[0]) {
        TRY(placement_parse(description->placement, &placement));
    }
    TRY(make_quota(description, &quota));
    return vpe_create(&program->vpe, description->name, quota, &placement);
}

static Status load(Program *program)
{
    const ManifestProgram *description = program->description;
    char *arguments[MANIFEST_MAX_ARGUMENTS + 1];
    char *next = program->arguments;
    char name[MODULE_NAME_SIZE];
    Module module;

    for (unsigned index = 0; index < description->argument_count; index++) {
        arguments[index] = next;
        next += strlen(next) + 1;
    }
    arguments[description->argument_count] = NULL;

    format_text(name, sizeof(name), "program/%s", description->name);
    TRY(module_find(name, &module));
    return vpe_load_memory(&program->vpe, &module.memory, module.file_size,
                           arguments, NULL);
}

static Status grant_services(Program *program, const Program all[])
{
    const ManifestProgram *description = program->description;

    for (unsigned index = 0; index < MANIFEST_MAX_PROGRAMS; index++) {
        if (description->uses >> index & 1 && all[index].service) {
            TRY(vpe_grant(&program->vpe, all[index].description->service,
                          all[index].service, RIGHT_OPEN));
        }
    }
    if (program->service) {
        TRY(vpe_grant(&program->vpe, description->service, program->service,
                      RIGHT_SERVE));
    }
    return ERR_NONE;
}

static Status grant_modules(Program *program)
{
    for (unsigned index = 0; index < LENGTH_OF(module_names); index++) {
        Module module;

        if (program->description->modules >> index & 1) {
            TRY(module_find(module_names[index], &module));
            TRY(vpe_grant(&program->vpe, module_names[index],
                          module.memory.selector, RIGHTS_ALL));
        }
    }
    return ERR_NONE;
}

static Status start(Program *program, const Program all[])
{
    TRY(create(program));
    TRY(load(program));
    TRY(grant_services(program, all));
    TRY(grant_modules(program));
    TRY(port_grant(&program->vpe, program->description->host_gates));
    return vpe_start(&program->vpe);
}

Status program_start(Program *program, const Program all[])
{
    const ManifestProgram *description = program->description;
    Status status = start(program, all);

    if (status == ERR_NONE) {
        program->running = true;
    } else if (description->placement[0]) {
        port_report("cannot start %s on \"%s\": %s", description->name,
                    description->placement, status_text(status));
    } else {
        port_report("cannot start %s: %s", description->name,
                    status_text(status));
    }
    return status;
}
