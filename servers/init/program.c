/*
 * Gives a program its PE, its priority, its quota and exactly the capabilities
 * that it names
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/init/program.h"

#include <string.h>

#include "abi/init.h"
#include "servers/init/boot.h"
#include "servers/init/share.h"
#include "skerry/capability.h"
#include "skerry/clock.h"
#include "skerry/schedule.h"
#include "skerry/server.h"
#include "skerry/syscall.h"
#include "util/format.h"
#include "util/macros.h"

#define MODULE_ENTRY(name) name,
static const char *const module_names[] = { MANIFEST_MODULES(MODULE_ENTRY) };

/*
 * What a paged core adds to a fixed quota: room for the pinned pages and the
 * receive buffers, for a mapping and tables in each span of flat memory, and
 * for those of the shared library
 */
#define PINNED_ALLOWANCE (4UL << 20)
#define SPAN_MEMORY (2 * LAYOUT_PAGE_SIZE)
#define SPAN_OBJECTS 2
#define SHARED_OBJECTS 4

/* The flat memory of the programs that are yet to start */
static uint64_t promised;

static Status find_placement(const ManifestProgram *description,
                             Placement *placement)
{
    *placement = PLACEMENT_ANY_CORE;
    return description->placement[0]
               ? placement_parse(description->placement, placement)
               : ERR_NONE;
}

/*
 * The most that a program can need. The kernel gives out free cores in order,
 * so after `earlier` VPEs, init among them, it has one of the first earlier + 1
 * that suit it. If there are no more than that, it may share any of them.
 */
static uint64_t flat_size(const ManifestProgram *description, unsigned earlier)
{
    const BootInfo *boot = (const BootInfo *)LAYOUT_BOOT_INFO;
    unsigned seen = 0;
    uint64_t size = 0;
    Placement place;

    if (find_placement(description, &place) != ERR_NONE ||
        !(place.kinds >> PE_PAGED & 1)) {
        return 0;
    }
    for (unsigned index = 0; index < boot->pe_count; index++) {
        const PeDescription *pe = &boot->pes[index];

        if (pe->kind == PE_PAGED &&
            (place.group == PE_ANY || place.group == pe->group) &&
            seen++ <= earlier) {
            size = max_u64(size, pe->memory);
        }
    }
    return size;
}

static Resources paging_allowance(const Program *program)
{
    uint64_t spans =
        align_up(program->flat_size, LAYOUT_MAP_SPAN) / LAYOUT_MAP_SPAN;

    return (Resources){
        .memory = spans ? PINNED_ALLOWANCE + spans * SPAN_MEMORY : 0,
        .objects = spans ? SHARED_OBJECTS + spans * SPAN_OBJECTS : 0,
    };
}

static uint64_t memory_to_start(const Program *program)
{
    return program->flat_size + paging_allowance(program).memory;
}

Status program_prepare(Program *program, unsigned position)
{
    program->flat_size = flat_size(program->description, position + 1);
    promised += memory_to_start(program);
    if (!program->description->service[0]) {
        return ERR_NONE;
    }
    TRY(selector_allocate(1, &program->service));
    return SYSCALL(create_service, .destination = program->service);
}

static uint64_t count_of(uint64_t count, uint64_t rest)
{
    return count & MANIFEST_PERCENT ? rest * (count & ~MANIFEST_PERCENT) / 100
                                    : count;
}

/* Works out a quota's percentages, which are of what init has left. */
static Status quota_wanted(const ManifestProgram *description,
                           Resources *wanted)
{
    uint64_t percent = description->percent;
    QuotaInfo own;

    TRY(SYSCALL_QUERY(inspect_quota, &own, .quota = SEL_QUOTA));
    own.used.memory = min_u64(own.used.memory + promised, own.limit.memory);
    *wanted = description->resources;
    if (description->quota == QUOTA_PERCENT) {
        wanted->objects = wanted->vpes = MANIFEST_PERCENT | percent;
    }
    if (percent) {
        wanted->memory =
            align_down((own.limit.memory - own.used.memory) * percent / 100,
                       LAYOUT_PAGE_SIZE);
    }
    wanted->objects =
        count_of(wanted->objects, own.limit.objects - own.used.objects);
    wanted->vpes = count_of(wanted->vpes, own.limit.vpes - own.used.vpes);
    return ERR_NONE;
}

static Status make_quota(const Program *program, Selector *quota)
{
    const ManifestProgram *description = program->description;
    Resources allowance = paging_allowance(program);
    Resources wanted;

    if (description->quota == QUOTA_SHARED) {
        *quota = SEL_QUOTA;
        return ERR_NONE;
    }
    TRY(quota_wanted(description, &wanted));
    wanted.memory += allowance.memory;
    wanted.objects += allowance.objects;
    TRY(selector_allocate(1, quota));
    return SYSCALL(derive_quota, .destination = *quota, .quota = SEL_QUOTA,
                   .memory = wanted.memory, .objects = wanted.objects,
                   .vpes = wanted.vpes, .rights = RIGHTS_ALL);
}

static unsigned priority_of(const ManifestProgram *description)
{
    if (description->has_priority) {
        return description->priority;
    }
    return description->service[0] ? PRIORITY_SERVER : PRIORITY_PROGRAM;
}

/* Later starts keep to the group: a PE that is free then may be too small. */
static Status create(Program *program)
{
    const BootInfo *boot = (const BootInfo *)LAYOUT_BOOT_INFO;
    const ManifestProgram *description = program->description;

    if (!program->quota) {
        TRY(find_placement(description, &program->placement));
        TRY(make_quota(program, &program->quota));
        promised -= memory_to_start(program);
    }
    TRY(vpe_create(&program->vpe, description->name, program->quota,
                   &program->placement));
    program->placement.group = boot->pes[program->vpe.info.pe].group;
    return schedule_set_priority(program->vpe.selector,
                                 priority_of(description));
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
    TRY(vpe_load_memory(&program->vpe, &module.memory, module.file_size,
                        arguments, NULL));
    return share_library(&program->vpe);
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

static Status grant_killing(Program *program)
{
    Selector service;

    if (!program->kills_servers) {
        return ERR_NONE;
    }
    TRY(grant_find(INIT_SERVICE, &service));
    return vpe_grant(&program->vpe, INIT_SERVICE, service, RIGHT_OPEN);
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
    TRY(port_grant(&program->vpe, program->description->host_gates,
                   &program->port));
    TRY(grant_killing(program));
    TRY(vpe_start(&program->vpe));
    return server_watch(program->vpe.selector, (uintptr_t)program);
}

Status program_start(Program *program, const Program all[])
{
    const ManifestProgram *description = program->description;
    Status status = start(program, all);

    if (status == ERR_NONE) {
        program->running = true;
        program->started_at = clock_now();
    } else if (description->placement[0]) {
        port_report("cannot start %s on \"%s\": %s", description->name,
                    description->placement, status_text(status));
    } else {
        port_report("cannot start %s: %s", description->name,
                    status_text(status));
    }
    return status;
}
