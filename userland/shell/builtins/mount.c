/*
 * The builtins "mount" and "umount", for the manifest's further file servers
 *
 * The mounts are the shell's own, and its commands inherit them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "skerry/capability.h"
#include "skerry/vfs.h"
#include "userland/shell/builtins/builtins.h"

/* The result is to be freed. */
static Status make_absolute(const char *name, char **path)
{
    char here[FILE_PATH_SIZE] = "";

    if (!*name) {
        return ERR_BAD_ARGUMENT;
    }
    if (*name != '/') {
        TRY(vfs_working_directory(here, sizeof(here)));
    }
    *path = path_from(here, name);
    return ERR_NONE;
}

/*
 * A mount that does not answer would fail every later command. Only a server
 * with a volume can say how much space that has.
 */
static Status mount_checked(const char *path, Selector service)
{
    FileSpace space;

    TRY(vfs_mount_service(path, service));

    Status status = vfs_space(VFS_CWD, path, &space);

    if (status != ERR_NONE) {
        (void)vfs_unmount(path);
    }
    return status;
}

static const char *mount_refusal(Status status)
{
    switch (status) {
    case ERR_EXISTS:
        return "something is mounted there already";
    case ERR_TOO_MANY_FILES:
        return "too many mounts or open files";
    case ERR_NOT_SUPPORTED:     /* the pipe server and the terminal */
    case ERR_MESSAGE_TOO_LARGE: /* a server with another protocol */
    case ERR_MALFORMED:
    case ERR_UNKNOWN_CALL:
    case ERR_BAD_ANSWER:
    case ERR_WRONG_TYPE: /* a grant that is no service */
        return "that is no file server";
    default:
        return status_text(status);
    }
}

int builtin_mount(Command *command)
{
    char **words = command->arguments.items;
    Selector service;
    char *path;

    if (command->arguments.count != 3) {
        return builtin_usage(command);
    }
    if (grant_find(words[1], &service) != ERR_NONE) {
        return command_fail(command, STATUS_FAILURE,
                            "mount: this shell was granted no service '%s'",
                            words[1]);
    }
    Status status = make_absolute(words[2], &path);

    if (status == ERR_NONE) {
        status = mount_checked(path, service);
        free(path);
    }
    return status == ERR_NONE
               ? STATUS_SUCCESS
               : command_fail(command, STATUS_FAILURE, "mount: %s at %s: %s",
                              words[1], words[2], mount_refusal(status));
}

int builtin_umount(Command *command)
{
    const char *name = command->arguments.items[1];
    char *path;

    if (command->arguments.count != 2) {
        return builtin_usage(command);
    }
    Status status = make_absolute(name, &path);

    if (status == ERR_NONE) {
        /* Without the working directory, commands would run in the root. */
        bool is_needed = !path[1] || vfs_mount_has_working_directory(path);

        status = is_needed ? ERR_IN_USE : vfs_unmount(path);
        free(path);
    }
    if (status == ERR_NONE) {
        return STATUS_SUCCESS;
    }
    return command_fail(command, STATUS_FAILURE, "umount: %s: %s", name,
                        status == ERR_NOT_FOUND ? "nothing is mounted there"
                                                : status_text(status));
}
