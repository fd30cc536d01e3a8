/*
 * Finds boot modules, and reads the manifest
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/init/boot.h"

#include <stdlib.h>
#include <string.h>

Status module_find(const char *name, Module *module)
{
    const BootInfo *boot = (const BootInfo *)LAYOUT_BOOT_INFO;

    for (unsigned index = 0; index < boot->module_count; index++) {
        if (strcmp(boot->modules[index].name, name) == 0) {
            *module = (Module){ .memory.selector = SEL_FIRST_FREE + index,
                                .file_size = boot->modules[index].file_size };
            return ERR_NONE;
        }
    }
    return ERR_NOT_FOUND;
}

#define ENDS_IN_ZERO(array) ((array)[sizeof(array) - 1] == '\0')

static bool is_sound(const ManifestProgram *program)
{
    return ENDS_IN_ZERO(program->name) && ENDS_IN_ZERO(program->service) &&
           ENDS_IN_ZERO(program->placement) &&
           program->argument_count <= MANIFEST_MAX_ARGUMENTS &&
           program->quota <= QUOTA_PERCENT && program->percent <= 100 &&
           program->priority <= PRIORITY_HIGHEST;
}

static Status check(const char *file, size_t size)
{
    const Manifest *manifest = (const Manifest *)file;
    size_t at = sizeof(*manifest);

    if (size < at || manifest->magic != MANIFEST_MAGIC ||
        manifest->program_count == 0 ||
        manifest->program_count > MANIFEST_MAX_PROGRAMS) {
        return ERR_MALFORMED;
    }
    for (unsigned index = 0; index < manifest->program_count; index++) {
        const ManifestProgram *program = &manifest->programs[index];

        if (!is_sound(program)) {
            return ERR_MALFORMED;
        }
        for (unsigned i = 0; i < program->argument_count && at <= size; i++) {
            at += strnlen(file + at, size - at) + 1;
        }
    }
    return at == size ? ERR_NONE : ERR_MALFORMED;
}

Status manifest_read(const Manifest **manifest, char **arguments)
{
    static char *file; /* init keeps it for good */
    Module module;

    TRY(module_find("manifest", &module));
    if (module.file_size > MANIFEST_MAX_SIZE) {
        return ERR_FILE_TOO_LARGE;
    }
    file = malloc(module.file_size);
    if (!file) {
        return ERR_NO_MEMORY;
    }
    TRY(memory_gate_read(&module.memory, 0, file, module.file_size));
    TRY(check(file, module.file_size));
    *manifest = (const Manifest *)file;
    *arguments = file + sizeof(Manifest);
    return ERR_NONE;
}
