/*
 * Checks the options of "confine", and hands over what they name
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/confine.h"

#include <stdlib.h>
#include <string.h>

#include "userland/shell/builtins/builtins.h"

static const Resources default_limits = { .memory = 32 << 20,
                                          .objects = 1024,
                                          .vpes = 8 };

static const char *const system_directories[] = { "/bin", "/dev", "/lib" };

static void begin(Command *command)
{
    if (command->confinement) {
        command_fail(command, STATUS_MISUSE, "confine: a stage can have one");
        return;
    }
    command->confinement = allocate(sizeof(Confinement));
    command->confinement->limits.most = default_limits;
}

void confinement_free(Confinement *confinement)
{
    for (size_t i = 0; confinement && i < confinement->directory_count; i++) {
        free(confinement->directories[i].path);
        free(confinement->directories[i].physical);
    }
    free(confinement);
}

/* Limits */

static void choose_memory(Command *command, const char *text)
{
    static const char *const units[] = { "KiB", "MiB", "GiB" };
    const char *unit = text + strspn(text, "0123456789");
    char *digits = string_format("%.*s", (int)(unit - text), text);
    unsigned shift = 0;
    int number;

    for (unsigned i = 0; i < LENGTH_OF(units); i++) {
        if (unit[0] == units[i][0] &&
            (!unit[1] || strcmp(unit, units[i]) == 0)) {
            shift = 10 * (i + 1);
        }
    }
    if (shift && string_to_number(digits, &number)) {
        command->confinement->limits.most.memory = (uint64_t)number << shift;
    } else {
        command_fail(command, STATUS_MISUSE,
                     "confine: -m %s: give a size like 512K, 16M or 1GiB",
                     text);
    }
    free(digits);
}

static void choose_count(Command *command, const char *option, const char *text,
                         uint64_t *limit)
{
    int number;

    if (string_to_number(text, &number)) {
        *limit = number;
    } else {
        command_fail(command, STATUS_MISUSE, "confine: %s %s: give a number",
                     option, text);
    }
}

/* Directories */

/* Fills in both paths, or at least leaves them fit to be freed. */
static Status locate(GivenDirectory *directory, const char *name)
{
    char path[FILE_PATH_SIZE];
    int fd;

    if (!*name) {
        return ERR_NOT_FOUND;
    }
    TRY(vfs_working_directory(path, sizeof(path)));
    directory->path = path_from(path, name);
    if (strlen(directory->path) >= VFS_MOUNT_PATH_SIZE) {
        return ERR_NAME_TOO_LONG;
    }
    TRY(vfs_open(VFS_CWD, directory->path, OPEN_DIRECTORY, 0, &fd));

    Status status = vfs_absolute_path(fd, "", path);

    (void)file_close(fd);
    directory->physical = status == ERR_NONE ? string_copy(path) : NULL;
    return status;
}

/* The session of the outer one would reach the inner one too. */
static void check_stays_read_only(Command *command, const GivenDirectory *inner,
                                  const GivenDirectory *outer)
{
    if (outer->is_writable && !inner->is_writable &&
        strncmp(inner->physical, outer->physical, strlen(outer->physical)) ==
            0) {
        command_fail(command, STATUS_MISUSE,
                     "confine: %s cannot be read-only within -w %s",
                     inner->path, outer->path);
    }
}

static void add_directory(Command *command, const char *name, bool is_writable)
{
    Confinement *confinement = command->confinement;

    if (command->kind == COMMAND_DONE) {
        return;
    }
    if (confinement->directory_count == CONFINE_MAX_DIRECTORIES) {
        command_fail(command, STATUS_MISUSE,
                     "confine: at most %d directories, of which -s takes %zu",
                     CONFINE_MAX_DIRECTORIES, LENGTH_OF(system_directories));
        return;
    }
    GivenDirectory *added =
        &confinement->directories[confinement->directory_count++];
    Status status = locate(added, name);

    if (status != ERR_NONE) {
        command_fail(command, STATUS_CANNOT_RUN, "confine: %s: %s", name,
                     status_text(status));
        return;
    }
    added->is_writable = is_writable;
    for (GivenDirectory *earlier = confinement->directories; earlier < added;
         earlier++) {
        check_stays_read_only(command, added, earlier);
        check_stays_read_only(command, earlier, added);
    }
}

void confine_note(Command *command, PrefixKind kind, const char *value)
{
    switch (kind) {
    case PREFIX_CONFINE:
        begin(command);
        break;
    case PREFIX_SYSTEM:
        for (size_t i = 0; i < LENGTH_OF(system_directories); i++) {
            add_directory(command, system_directories[i], false);
        }
        break;
    case PREFIX_MEMORY:
        choose_memory(command, value);
        break;
    case PREFIX_OBJECTS:
        choose_count(command, "-o", value,
                     &command->confinement->limits.most.objects);
        break;
    case PREFIX_VPES:
        choose_count(command, "-v", value,
                     &command->confinement->limits.most.vpes);
        break;
    default:
        add_directory(command, value, kind == PREFIX_WRITE);
    }
}

/* Handing over */

/* Of the shell's own descriptors it gets only the three standard ones. */
Status confine_bequeath(Command *command)
{
    const Confinement *confinement = command->confinement;
    Descriptors *descriptors = &command->descriptors;
    InheritedMount mounts[CONFINE_MAX_DIRECTORIES];
    Inheritance inheritance = {
        .flags = INHERIT_CONFINED,
        .files = descriptors->files,
        .file_count = DESCRIPTOR_LIMIT,
        .mounts = mounts,
        .mount_count = confinement->directory_count,
    };

    for (int number = FD_ERROR + 1; number < DESCRIPTOR_LIMIT; number++) {
        if (!descriptors->owned[number]) {
            descriptors_set(descriptors, number, CLOSED);
        }
    }
    for (size_t i = 0; i < confinement->directory_count; i++) {
        const GivenDirectory *given = &confinement->directories[i];

        mounts[i] =
            (InheritedMount){ given->path, given->path, !given->is_writable };
    }
    return vfs_bequeath(&command->vpe, &inheritance);
}
